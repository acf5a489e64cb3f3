"""The top of a job's page says what the terminal's first screen does."""
import re

import pytest

import generated
from shown import ENDINGS, WARNING, profile, report, running, step


@pytest.fixture
def show(browser, dcprof, tmp_path):
    def open_page(shown):
        report(dcprof, shown, "--html", "-o", tmp_path / "report.html")
        browser.get((tmp_path / "report.html").as_uri())
        browser.one("#not-measured")
        return browser
    return open_page


def test_the_ending_comes_first_and_a_failure_is_never_green(show):
    for job, words in ENDINGS:
        page = show(profile(job))
        failed = words != "completed"
        assert page.texts("h1 ~ .badge") == [words]
        assert page.one("main > .card").get_attribute("id") == ("ending" if failed else "findings")
        assert len(page.texts(".completed")) == (0 if failed else 1)


def test_a_failed_step_suspension_and_freed_cores(show):
    page = show(profile({"outcome": "completed", "suspended_s": 74},
                        steps=[step("0", "failed", 3), step("batch", "completed", 0)],
                        findings=[{**WARNING, "seconds_lost": None, "core_seconds_freed": 240}]))
    assert page.texts("h1 ~ .badge.warning") == ["completed, 1 step failed"]
    assert page.texts("#ending") == ["Step 0: failed with exit code 3."]
    assert page.texts("#steps .badge") == ["failed with exit code 3", "completed"]
    assert "ran 6 s, suspended 74 s" in page.one("main > p").text
    assert page.texts(".finding .cost") == ["240core-seconds to free · critical"]


def test_a_running_jobs_figures_give_their_age(show):
    page = show(running(45))
    totals, tables = map(int, re.findall(r"from (\d+) s ago", page.texts(".banner")[0]))
    assert totals >= 20 and tables - totals == pytest.approx(45, abs=1)
    assert len(page.texts("#ranks .age")) == 1
    page = show(running(None))
    assert "not reported yet" in page.texts(".banner")[0] and page.texts("#traffic") == []


def test_figures_say_what_they_count(show):
    page = show(profile(nodes=[{"node": "n1", "peak_memory_bytes": 600 << 20}],
                        quality={"layers": ["io"], "uncounted_io": ["aio"]}))
    figures = dict(zip(page.texts("#figures dt"), page.texts("#figures dd")))
    assert figures["Read from files"] == "0 Bnot counting AIO"
    assert figures["Peak memory"] == "600 MiB"
    assert figures["Largest process"].startswith("1 GiBcounting libraries and mapped files")
    assert "do not count AIO" in page.one("#files").text


def test_busy_cpus_and_memory_are_charted(show):
    shown = profile({"cpus": 8},
                    concurrency=[{"cpus": 0, "time_s": 20}, {"cpus": 3, "time_s": 60}])
    shown["series"].append({"scope": "job", "metric": "memory_byte_s",
                            "slots": generated.slots([1 << 30] * generated.SECONDS)})
    page = show(shown)
    lines = "return Chart.getChart(document.querySelector(arguments[0])).data.datasets"
    assert page.execute_script(lines, "#concurrency canvas")[0]["data"] == [0.25, 0, 0, 0.75]
    memory, = (line for line in page.execute_script(lines, "#timeline canvas")
               if line["label"] == "memory")
    assert {point["y"] for point in memory["data"]} == {1 << 30}
