"""Judges a pair from its runs, and the trial from its pairs. Nothing here runs a job."""
import dataclasses

CLAIM_FACTOR = 2
NOISE_SHARE, NOISE_S = 0.1, 0.3
CAUSES_TARGET_PERCENT, CLAIMS_TARGET_PERCENT = 90, 80


@dataclasses.dataclass
class Run:
    """`succeeded` and `cpus` are Slurm's word; `seconds` is None for a job without a profile."""
    succeeded: bool
    seconds: float = None
    cpus: int = None
    findings: list = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Retry:
    """A job as it was, and with the options of one of its findings; each may have run again."""
    side: str  # flawed or repaired
    finding: dict
    before: list
    after: list

    @property
    def seconds(self):
        """Before and after. Noise only adds time, so the fastest run of each counts."""
        return tuple(min(run.seconds for run in runs) for runs in (self.before, self.after))

    @property
    def can_be_timed(self):
        return all(run.succeeded and run.seconds for run in self.before + self.after)

    @property
    def is_slower(self):
        if not self.can_be_timed:
            return False
        before, after = self.seconds
        return after > before * (1 + NOISE_SHARE) + NOISE_S

    @property
    def harm(self):
        if not all(run.succeeded for run in self.after):
            return "fails" if self.before[0].succeeded else "still fails"
        return "runs slower" if self.is_slower else None


@dataclasses.dataclass
class Claim:
    rule: str
    claimed: float
    measured: float  # None where the advice made the job fail
    unit: str = "s"

    @property
    def holds(self):
        return (self.measured is not None
                and self.measured / CLAIM_FACTOR <= self.claimed <= self.measured * CLAIM_FACTOR)


@dataclasses.dataclass
class Result:
    pair: object
    flawed: Run
    repaired: Run
    retries: list

    @property
    def is_broken(self):
        """The runs did not end as the pair means them to, so they prove nothing."""
        return (self.flawed.succeeded == self.pair.is_fatal or not self.repaired.succeeded
                or not self.flawed.seconds or not self.repaired.seconds)

    @property
    def first_finding(self):
        return self.flawed.findings[0] if self.flawed.findings else None

    @property
    def names_cause(self):
        return (not self.is_broken and self.first_finding is not None
                and self.first_finding["id"] in self.pair.causes)

    @property
    def false_alarms(self):
        return [finding for finding in self.repaired.findings if finding["severity"] != "info"]

    @property
    def claims(self):
        """The first finding's seconds are set against the repair, right cause or wrong. Any other
        claim is set against what its own options did."""
        claims, first = [], self.first_finding
        if first and first["seconds_lost"] and self.flawed.succeeded and not self.is_broken:
            claims.append(Claim(first["id"], first["seconds_lost"],
                                self.flawed.seconds - self.repaired.seconds))
        for retry in self.retries:
            if not retry.before[0].succeeded:
                continue
            finding, saved, freed = retry.finding, None, None
            if retry.can_be_timed:
                before, after = retry.seconds
                saved = before - after
                freed = before * retry.before[0].cpus - after * retry.after[0].cpus
            if finding["seconds_lost"] and finding is not first:
                claims.append(Claim(finding["id"], finding["seconds_lost"], saved))
            if finding["core_seconds_freed"]:
                claims.append(Claim(finding["id"], finding["core_seconds_freed"], freed, "core-s"))
        return claims


@dataclasses.dataclass
class Total:
    what: str
    count: int
    out_of: int
    target_percent: int  # 0 for what must never happen
    decides: bool = True

    @property
    def is_met(self):
        if self.target_percent == 0:
            return self.count == 0
        return self.count * 100 >= self.out_of * self.target_percent


def totals(results):
    def total(what, answers, *target):
        return Total(what, sum(map(bool, answers)), len(answers), *target)

    return [
        total("pairs that did not run as meant", [result.is_broken for result in results], 0),
        total("advice that made a job fail or run slower",
              [retry.harm for result in results for retry in result.retries], 0),
        total("repaired runs with a false warning", [result.false_alarms for result in results], 0),
        total("causes named first, of all pairs",
              [result.names_cause for result in results], CAUSES_TARGET_PERCENT, False),
        total("causes named first, where no call stacks are needed",
              [result.names_cause for result in results if result.pair.causes],
              CAUSES_TARGET_PERCENT),
        total(f"claimed savings within a factor of {CLAIM_FACTOR}",
              [claim.holds for result in results for claim in result.claims],
              CLAIMS_TARGET_PERCENT),
    ]
