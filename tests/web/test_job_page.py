"""The job page, as the one file that --html writes."""
import json

import pytest
from selenium.webdriver.common.keys import Keys

import generated
from harness import wait_until

MARKUP = "</script><img src=x onerror=document.title='owned'><!--\"&amp;"
CHART = "return Chart.getChart(document.querySelector(arguments[0] + ' canvas')).data"


@pytest.fixture
def show(browser, dcprof, tmp_path):
    def open_page(*parts):
        batch, page = tmp_path / "batch.json", tmp_path / "report.html"
        batch.write_text(json.dumps({"schema": 1, "gather": "mpi", "parts": parts}))
        dcprof("report", "--html", "-o", page, batch)
        browser.get(page.as_uri())
        browser.one("#not-measured")
        return browser
    return open_page


def job(**options):
    return [generated.part(index, 3, 4, **options) for index in range(3)]


def test_the_finding_comes_first_and_charts_hold_the_jobs_figures(show):
    page = show(*job())
    assert page.texts("h1") == ["solver job 4127.0"]
    assert page.one("main > .card").get_attribute("id") == "findings"
    assert f"rank {generated.SLOW_RANK} " in page.texts(".finding .message")[0].lower()

    time = {line["label"]: line["data"] for line in page.execute_script(CHART, "#time")["datasets"]}
    assert time["compute"] == [36] * 5 + [72] + [36] * 6
    lines = {line["label"]: [point["y"] for point in line["data"]]
             for line in page.execute_script(CHART, "#timeline")["datasets"]}
    assert sum(lines["written"][:generated.SECONDS]) == 12 * generated.RANK_BYTES
    assert set(lines["busy cores"]) == {10.8}
    sizes = page.execute_script(CHART, "#sizes")
    assert dict(zip(sizes["labels"], sizes["datasets"][1]["data"]))["≤ 1 MiB"] == 12 * 80
    assert page.execute_script("return performance.getEntriesByType('resource')") == []


def test_names_stay_text(show):
    page = show(*job(comm=MARKUP, folder=f"/{MARKUP}"))
    page.one("#processes summary").click()
    page.one("#processes td")
    assert page.texts("h1") == [f"{MARKUP} job 4127.0"]
    assert page.texts("#files td")[0] == f"/{MARKUP}/0.dat"
    assert page.texts("#processes td")[0] == MARKUP
    assert page.texts("img") == [] and page.title.startswith(MARKUP)


def test_the_keyboard_reads_the_heat_map_and_sorts_tables(show):
    page = show(*job())
    page.one("#traffic-map").send_keys(Keys.DOWN, Keys.RIGHT)
    assert page.texts("#traffic [aria-live]") == ["rank 1 to rank 2: 1 GiB"]
    page.one("#traffic-map").send_keys(Keys.RIGHT)
    assert page.texts("#traffic [aria-live]") == ["rank 1 to rank 3: 0 B"]
    page.one("#traffic-by").send_keys(Keys.DOWN)
    assert page.texts("#traffic [aria-live]") == ["Most: node n00000 to node n00000: 3 GiB"]

    compute = page.texts("#ranks th").index("Compute")
    page.one(f"#ranks-table-{compute}").send_keys(Keys.ENTER)
    assert page.texts("#ranks td")[0] == str(generated.SLOW_RANK)
    page.one(f"#ranks-table-{compute}").send_keys(Keys.ENTER)
    assert page.texts("#ranks td:first-child")[-1] == str(generated.SLOW_RANK)


def test_what_is_missing_is_said(show):
    parts = job()[:2]
    parts[0]["quality"].update(hooks_wanted_s=80, hooks_attached_s=20, lost_events=7)
    parts[0]["files"][0]["lower_bound"] = True
    parts[0]["state"] = "partial"
    page = show(*parts)
    said = " ".join(page.texts("#not-measured li"))
    assert "Add node to --dcprof" in said and "traced 25%" in said and "7 events" in said
    assert "incomplete" in page.one(".banner").text
    assert "≥ 640 MiB" in page.texts("#figures dd")
    assert page.texts("#files td")[0] == "/scratch/out/0.dat at least"


def test_a_job_is_named_and_a_share_rounded_as_in_the_terminal(show):
    part = generated.part(0, 1, 1, job={"het_job_id": 4126, "het_offset": 1})
    part["totals"]["time"] = {"compute_s": 998, "mpi_s": 2}
    page = show(part)
    assert page.texts("h1") == ["solver job 4126+1.0"]
    assert page.texts("#time > .row > span") == ["compute >99%", "MPI <1%"]


def test_an_empty_profile_shows_no_zeros(show):
    part = job()[0]
    page = show({key: part[key] for key in ("schema", "part", "job")})
    assert set(page.texts("#figures dd")) == {"not measured"}


def test_dark_mode_reaches_the_charts(show):
    page = show(*job())
    style = "return getComputedStyle(document.body).backgroundColor"
    light = page.execute_script(style), page.execute_script("return Chart.defaults.color")
    page.use_scheme("dark")
    wait_until(lambda: page.execute_script("return Chart.defaults.color") != light[1], "a redraw")
    assert page.execute_script(style) != light[0]
