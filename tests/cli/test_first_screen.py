"""What the summary and the report say first: the ending, costs, and the age of figures."""
import csv
import io
import json
import re

import pytest

from harness import ROOT
from shown import ENDINGS, WARNING, flat, profile, report, running, step

SCREENS = ([], ["--brief"], ["--section", "files"])


@pytest.mark.parametrize("job, words", ENDINGS)
def test_the_first_line_says_how_it_ended_whatever_the_findings(dcprof, job, words):
    for options in SCREENS:
        first = report(dcprof, profile(job), *options).stdout.splitlines()[0]
        assert first.endswith(f", 80 s, {words}")


@pytest.mark.parametrize("job, steps, words", [
    ({"outcome": "completed"}, [step("batch", "completed", 0), step("0", "completed", 0)],
     "completed"),
    ({"outcome": "completed"}, [step("batch", "completed", 0), step("0", "failed", 3)],
     "completed, but step 0: failed with exit code 3"),
    ({"outcome": "completed"}, [step("0", "failed", 3, 9), step("1", "timeout", 143, 5)],
     "completed, but 2 steps failed, first step 1: time limit reached"),
    ({"outcome": "timeout", "exit_code": 143},
     [step("batch", "timeout", 143), step("0", "timeout", 137)], "time limit reached"),
    ({"outcome": "failed", "exit_code": 1},
     [step("batch", "failed", 1), step("0", "out_of_memory", 137)],
     "failed with exit code 1; step 0: out of memory"),
    ({"outcome": "failed", "exit_code": 3, "failed_rank": 2}, [],
     "failed with exit code 3 (rank 2 failed first)"),
    ({}, [step("batch", None, 0), step("0", None, 139)], "exit code 0, but step 0: exit code 139"),
])
def test_a_step_that_failed_in_its_own_way_is_named(dcprof, job, steps, words):
    assert f"80 s, {words} time " in flat(report(dcprof, profile(job, steps=steps), "--brief"))


def test_a_severity_has_one_mark(dcprof):
    findings = [{**WARNING, "id": severity, "severity": severity, "message": f"Is {severity}."}
                for severity in ("critical", "warning", "info")]
    for options in ([], ["--brief"]):
        text = report(dcprof, profile(findings=findings), *options).stdout
        assert set(re.findall(r"(\S+) +Is (\w+)", text)) == {
            ("!!", "critical"), ("!", "warning"), ("i", "info")}


@pytest.mark.parametrize("freed, words", [(240, "240 core-seconds"), (36_000, "10 core-hours")])
def test_advice_that_only_frees_cpus_claims_no_time(dcprof, freed, words):
    shown = profile(findings=[{**WARNING, "seconds_lost": None, "core_seconds_freed": freed,
                               "options": ["--cpus-per-task=1", "OMP_NUM_THREADS=1"]}])
    for options in ([], ["--brief"]):
        text = flat(report(dcprof, shown, *options))
        assert f"Uneven. Could free about {words}." in text and "Cost" not in text
    assert "options --cpus-per-task=1 OMP_NUM_THREADS=1" in flat(
        report(dcprof, shown, "--section=findings"))
    finding, = json.loads(report(dcprof, shown, "--json").stdout)["findings"]
    assert finding["options"] == ["--cpus-per-task=1", "OMP_NUM_THREADS=1"]
    row, = csv.DictReader(io.StringIO(report(dcprof, shown, "--csv", "findings").stdout))
    assert (row["options"], row["seconds_lost"], row["core_seconds_freed"]) == (
        "'--cpus-per-task=1; OMP_NUM_THREADS=1", "", str(freed))


def test_a_running_jobs_figures_give_their_age(dcprof):
    text = flat(report(dcprof, running(45), "--section=ranks,nodes"))
    assert re.search(r"5 min so far .*totals are from [2-9]\d s ago; the tables .* 45 s older", text)
    assert "their sum (45 s old)" in text and "own use node" in text
    assert "file (top 3, 45 s old)" in flat(report(dcprof, running(45)))


def test_what_a_running_job_has_not_sent_is_not_called_none(dcprof):
    early = running(None)
    early["totals"].update(tcp_tx_bytes=900, tcp_rx_bytes=900)
    text = flat(report(dcprof, early, "--section=ranks,network,files"))
    assert "ranks: not reported yet" in text and "files: not reported yet" in text
    assert "none" not in text and "No TCP" not in text + flat(report(dcprof, early))


def test_every_rule_has_words_for_the_list():
    rules = re.findall(r"^ +X\((\w+), ", (ROOT / "lib/findings/rules.h").read_text(), re.M)
    titled = re.findall(r'{"(\w+)", "', (ROOT / "lib/render/finding_titles.c").read_text())
    assert rules and {*rules, "healthy", "no_verdict"} - set(titled) == set()
