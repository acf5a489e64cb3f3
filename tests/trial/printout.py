"""The trial's results as text. What counts against dcprof is in capitals."""
import textwrap


def paragraph(label, text):
    return textwrap.fill(text, 100, initial_indent=f"  {label:<10}", subsequent_indent=" " * 12,
                         break_on_hyphens=False)


def run_text(run):
    length = f"{run.seconds:.1f} s" if run.seconds else "no profile"
    return length if run.succeeded else f"{length}, failed"


def finding_text(finding):
    return (f"{finding['id']} ({finding['severity']}): {finding['message']} "
            f"{finding['advice'] or ''}")


def cause_text(result):
    if result.names_cause:
        return "named first"
    return "MISSED" if result.pair.causes else "MISSED (needs call stacks)"


def claim_text(claim):
    measured = "the job failed" if claim.measured is None else f"{claim.measured:.1f} measured"
    return (f"{claim.rule}: {claim.claimed:.1f} {claim.unit} claimed, {measured}"
            f"{'' if claim.holds else ': OFF'}")


def retry_text(retry):
    before, after = (" and ".join(map(run_text, runs)) for runs in (retry.before, retry.after))
    return (f"{retry.side} with {' '.join(retry.finding['options'])} ({retry.finding['id']}): "
            f"from {before} to {after}: {retry.harm.upper() if retry.harm else 'no harm'}")


def pair_lines(result):
    yield f"{result.pair.name}: {result.pair.mistake}"
    for side, run in (("flawed", result.flawed), ("repaired", result.repaired)):
        rules = ", ".join(finding["id"] for finding in run.findings)
        yield paragraph(side, f"{run_text(run)}; {rules or 'no finding'}")
    if result.is_broken:
        yield paragraph("BROKEN", "the runs did not end as this pair means them to; see its logs")
    if result.first_finding:
        yield paragraph("first", finding_text(result.first_finding))
    yield paragraph("cause", cause_text(result))
    yield from (paragraph("saving", claim_text(claim)) for claim in result.claims)
    yield from (paragraph("ALARM", finding_text(finding)) for finding in result.false_alarms)
    yield from (paragraph("options", retry_text(retry)) for retry in result.retries)


def table_lines(results):
    """In Markdown, for the manual."""
    yield "| pair | flawed | repaired | first finding | cause | savings | false alarm | harm |"
    yield "|---|---|---|---|---|---|---|---|"
    for result in results:
        cells = [result.pair.name, run_text(result.flawed), run_text(result.repaired),
                 f"`{result.first_finding['id']}`" if result.first_finding else "",
                 cause_text(result), "; ".join(map(claim_text, result.claims)),
                 ", ".join(f"`{finding['id']}`" for finding in result.false_alarms),
                 "; ".join(retry_text(retry) for retry in result.retries if retry.harm)]
        yield f"| {' | '.join(cells)} |"


def total_line(total):
    share = f" ({total.count / total.out_of:.0%})" if total.target_percent and total.out_of else ""
    target = f"{total.target_percent}%" if total.target_percent else "none"
    return (f"{total.what}: {total.count} of {total.out_of}{share}; "
            f"target {target}: {'met' if total.is_met else 'NOT MET'}")
