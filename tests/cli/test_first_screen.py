"""What the summary and the report say first: the ending, costs, and the age of figures."""
import csv
import io
import json
import re

import pytest

import generated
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
    ({"outcome": "completed"},
     [step("0", "failed", 3, 9), step("1", "timeout", 143, 5), step("batch", "completed", 0, 10)],
     "completed, but 2 steps failed, first step 1: time limit reached"),
    ({"outcome": "timeout", "exit_code": 143},
     [step("batch", "timeout", 143), step("0", "timeout", 137)], "time limit reached"),
    ({"outcome": "out_of_memory", "exit_code": 1},
     [step("batch", "failed", 1), step("0", "out_of_memory", 137)], "out of memory"),
    ({"outcome": "timeout", "exit_code": 143},
     [step("batch", "timeout", 143, 9), step("0", "failed", 3)],
     "time limit reached; step 0: failed with exit code 3"),
    ({"outcome": "failed", "exit_code": 3, "failed_rank": 2}, [],
     "failed with exit code 3 in rank 2"),
    ({"outcome": "timeout", "signal": "SIGSEGV", "failed_rank": 1}, [],
     "time limit reached (before that, SIGSEGV in rank 1)"),
    ({"outcome": "completed"},
     [step("0", "signal", 143, signal="SIGBUS", failed_rank=3), step("batch", "completed", 0, 9)],
     "completed, but step 0: SIGBUS in rank 3"),
    ({}, [step("batch", None, 0), step("0", None, 139)], "exit code 0, but step 0: exit code 139"),
])
def test_a_step_that_failed_in_its_own_way_is_named(dcprof, job, steps, words):
    assert f"80 s, {words} time " in flat(report(dcprof, profile(job, steps=steps), "--brief"))


def test_suspension_is_named_and_left_out_of_a_costs_share(dcprof):
    text = flat(report(dcprof, profile({"suspended_s": 20, "outcome": "completed"})))
    assert "ran 60 s, suspended 20 s, completed" in text and "30 s, 50% of the run" in text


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
    assert re.search(r"5 min so far .*totals are from [2-9]\d s ago; .* are 45 s older", text)
    assert "their sum (45 s old)" in text and "own use node" in text
    assert "file (top 3, 45 s old)" in flat(report(dcprof, running(45)))


def test_a_cost_is_a_share_of_the_time_on_which_it_was_judged(dcprof):
    shown = running(240)
    shown["findings"] = [{**WARNING, "as_of": shown["job"]["tables_updated"]}]
    assert "Cost: about 30 s, 50% of its first 60 s." in flat(report(dcprof, shown))


def test_what_a_running_job_has_not_sent_is_not_called_none(dcprof):
    early = running(None)
    early["totals"].update(tcp_tx_bytes=900, tcp_rx_bytes=900)
    text = flat(report(dcprof, early, "--section=ranks,network,files"))
    assert "ranks: not reported yet" in text and "files: not reported yet" in text
    assert "none" not in text and "No TCP" not in text + flat(report(dcprof, early))


def test_bytes_that_are_not_counted_are_named_in_every_output(dcprof):
    shown = profile(totals={"file_read_bytes": 0, "file_write_bytes": 0},
                    quality={"layers": ["io"], "uncounted_io": ["io_uring", "mapped"]})
    for options in ([], ["--brief"]):
        assert "0 B written (not counting io_uring and mapped files)" in flat(
            report(dcprof, shown, *options))
    caution = "they leave out io_uring and mapped files"
    for options in (["--section=mounts"], ["--trace"]):
        assert caution in flat(report(dcprof, shown, *options))
    assert caution in report(dcprof, shown, "--csv", "totals").stderr


def test_the_first_screen_lists_data_and_no_software(dcprof):
    software = ["/usr/lib/python3/os.pyc", "/lib/libc.so.6", "/usr/share/locale/locale.alias"]
    files = [*({"path": path, "read_bytes": 1 << 20} for path in software),
             {"path": "/home/in.csv", "read_bytes": 2048},
             {"path": "/home/map.bin", "read_bytes": 0, "mapped": "write",
              "mapped_bytes": 64 << 20}]
    text = flat(report(dcprof, profile(files=files, quality={"uncounted_io": ["mapped"]})))
    assert "/home/in.csv 2 KiB" in text and "/home/map.bin 0 B 64 MiB" in text
    assert not any(path in text for path in software)


@pytest.mark.parametrize("peak_mib, explained", [(600, True), (4096, False)])
def test_a_peak_below_the_largest_process_is_explained(dcprof, peak_mib, explained):
    shown = profile(nodes=[{"node": "n1", "peak_memory_bytes": peak_mib << 20}])
    text = flat(report(dcprof, shown))
    assert ("largest process 1 GiB, counting libraries and mapped files" in text) == explained


def test_memory_is_charted_as_a_level(dcprof):
    """The job ends half way through its last slot, so it held twice as much then."""
    shown = profile({"end": generated.START + 79.5})
    shown["series"].append({"scope": "job", "metric": "memory_byte_s",
                            "slots": generated.slots([1 << 30] * 80)})
    text = flat(report(dcprof, shown, "--section=time", COLUMNS="120"))
    assert re.search(r"memory \S+ to 2 GiB file", text)


@pytest.mark.parametrize("seconds, words", [
    ({0: 40, 1: 1, 2: 39}, "0 for 50% of the time, 2 for 49%"),
    ({1: 20, 60: 20, 64: 40}, "1 for 25% of the time, 60-64 for 75%"),
])
def test_how_many_cpus_were_busy_at_once(dcprof, seconds, words):
    shown = profile({"cpus": 64}, concurrency=[{"cpus": cpus, "time_s": time}
                                               for cpus, time in seconds.items()])
    for options in ([], ["--section=time"]):
        assert f"CPUs busy at once: {words} " in flat(report(dcprof, shown, *options))


def test_a_scripts_own_share_is_told_from_the_ranks(dcprof):
    shown = profile(scripts=[{"step": "batch", "time": {"compute_s": 60, "sleep_s": 20}}])
    assert "25% of this is the script's own commands: compute 75% | sleep 25%" in flat(
        report(dcprof, shown))


def test_every_rule_has_words_for_the_list():
    rules = re.findall(r"^ +X\((\w+), ", (ROOT / "lib/findings/rules.h").read_text(), re.M)
    titled = re.findall(r'{"(\w+)", "', (ROOT / "lib/render/finding_titles.c").read_text())
    assert rules and {*rules, "healthy", "no_verdict"} - set(titled) == set()
