"""The pages that dcprof-server serves, below a prefix and over TLS."""
import pytest
from selenium.webdriver.common.keys import Keys

import generated
from harness import wait_until
from local_server import ALICE, BOB, NOW, SUPPORT, part, server_factory, uid

MARKUP = "<img src=x onerror=alert(1)>"
DAY = 86400


def mount_use(latency_ns):
    return {"mounts": [{"mount": "/scratch", "fs_type": "lustre", "writes": 100, "write_bytes": 9,
                        "write_latency_ns": generated.histogram(100, latency_ns)}]}


@pytest.fixture(scope="module")
def site():
    for make in server_factory():
        server = make(tls=True, prefix="/hpc/profiles")
        for job in range(1, 53):
            server.upload(part(job, name=f"sweep{job}", start=NOW - 9000 + job))
        server.upload(part(60, name=MARKUP))
        server.upload(part(61, user=BOB, start=NOW - 10 * DAY, tables=mount_use(1_000_000)))
        server.upload(part(62, user=BOB, totals={"retransmits": 9}, tables=mount_use(4_000_000)))
        facts = {"id": 70, "uid": uid(ALICE), "user": ALICE, "start": NOW - 500, "end": NOW - 420}
        parts = [generated.part(index, 3, 4, job=facts) for index in range(3)]
        server.upload(*({**each, "series": [], "mounts": []} for each in parts))
        server.settle()
        yield server


def wait_for_texts(browser, selector, expected):
    wait_until(lambda: browser.texts(selector) == expected, f"{selector} to be {expected}")


def test_my_jobs_are_paged_searched_and_opened(browser, site):
    browser.get(site.login(ALICE))
    browser.one("#jobs td")
    assert browser.texts("#jobs td:first-child") == ["60", "70", *map(str, range(52, 4, -1))]
    assert browser.texts("#jobs td")[1] == MARKUP and browser.texts("img") == []
    assert browser.texts("header nav a") == ["My jobs"]

    browser.one("a[rel=next]").send_keys(Keys.ENTER)
    wait_for_texts(browser, "#jobs td:first-child", ["4", "3", "2", "1"])
    browser.one("input[name=q]").send_keys("sweep52", Keys.ENTER)
    wait_for_texts(browser, "#jobs td:first-child", ["52"])
    browser.one("#jobs td a").send_keys(Keys.ENTER)
    wait_for_texts(browser, "h1", ["sweep52 job 52"])
    browser.one("#steps td a").send_keys(Keys.ENTER)
    wait_for_texts(browser, "h1", ["sweep52 job 52.0"])

    fetched = browser.execute_script(
        "return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert fetched and all(url.startswith(site.url) or "favicon" in url for url in fetched)


def test_without_a_link_or_for_anothers_job_the_page_says_why(browser, site):
    browser.get(f"{site.url}/jobs/70")
    assert "dcprof login" in browser.one("[role=alert]").text
    browser.get(site.login(BOB))
    browser.one("#jobs")
    browser.get(f"{site.url}/jobs/70")
    assert "no profile" in browser.one("[role=alert]").text
    assert all("status of 40" in error for error in browser.errors())


def test_a_shared_link_shows_its_job(browser, site):
    browser.get(site.cli("share", 70).stdout.strip())
    browser.one("#time canvas")
    assert browser.texts("header nav > *") == ["shared link"]


def test_staff_see_losses_loads_and_nodes(browser, site):
    browser.get(site.login(SUPPORT))
    browser.one("header nav a[href$=site]").click()
    browser.one("#losses")
    assert browser.texts("#losses td")[:2] == ["70", ALICE]
    assert "n1" in browser.texts("#site-nodes td:first-child")
    browser.one("#site-mounts td a").click()
    assert "4 ms on average, 4× the 1 ms of the week before" in browser.one("#mount-load p").text
    assert browser.texts("#mount-load td")[:2] == ["62", BOB]


def test_the_list_says_how_jobs_ended_and_filters_by_it(browser, site):
    site.upload(part(75, user=BOB, outcome="timeout", exit_code=143))
    site.upload(part(76, user=BOB, outcome="completed"))
    site.settle()
    browser.get(site.login(BOB))
    assert browser.one("#jobs .completed").text == "completed"
    browser.one("select[name=outcome]").send_keys("any but")
    browser.one("#jobs form button").click()
    wait_for_texts(browser, "#jobs td:first-child", ["75"])
    assert browser.texts("#jobs .critical") == ["time limit reached"]


def test_a_running_job_updates_until_it_ends(browser, site):
    def report(kind, round, seconds, sent):
        site.upload(part(80, user=BOB, kind=kind, round=round, seconds=seconds,
                         totals={"tcp_tx_bytes": sent}))

    report("pulse", 1, 10, 10240)
    browser.get(site.login(BOB))
    browser.one("#jobs")
    browser.get(f"{site.url}/jobs/80")
    wait_for_texts(browser, "#live td:not(:last-child)", ["n1", "0", "1 KiB/s"])
    report("pulse", 2, 15, 10240 + 5 * 2048)
    wait_for_texts(browser, "#live td:not(:last-child)", ["n1", "0", "2 KiB/s"])
    report("final", 3, 20, 1 << 20)
    wait_for_texts(browser, "h1 + .badge", ["exit code 0"])
    assert "1 MiB" in browser.texts("#figures dd") and browser.texts("#live") == []
