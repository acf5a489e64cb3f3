"""The job list and the site view."""
import json
import re

import pytest

from local_server import NOW, SUPPORT, ALICE, BOB, part

DAY = 86400
START = NOW // 4096 * 4096 - DAY
ODD_NAME = "x'; DROP TABLE jobs;--\x1b[2J"


def writes(job, count, latency_ns, mount="/scratch", start=START, slots=None, **options):
    """A job of 512 s that writes 1 MiB at a time; `slots` says how its calls fall in 128 s each."""
    latency = {"count": count, "sum": count * latency_ns,
               "bins": [0] * latency_ns.bit_length() + [count]}
    use = {"writes": count, "write_bytes": count << 20, "write_latency_ns": latency}
    series = [{"scope": "mount", "mount": mount, "metric": metric, "slots": {
        "start": start, "width_s": 128, "values": [calls * each for calls in slots]}}
        for metric, each in [("file_calls", 1), ("file_time_ns", latency_ns),
                             ("file_write_bytes", 1 << 20)] if slots]
    totals = {"cpu_user_s": 400, "file_calls": count, "file_time_ns": count * latency_ns,
              "file_write_bytes": count << 20, **options.pop("totals", {})}
    return part(job, start=start, seconds=512, totals=totals, task_count=1, **options,
                quality={"hooks_wanted_s": 512, "hooks_attached_s": 512},
                tables={"mounts": [{"mount": mount, "fs_type": "lustre", **use}],
                        "files": [{"path": f"{mount}/out", "mount": mount, **use}],
                        "series": series})


@pytest.fixture(scope="module", autouse=True)
def jobs(server):
    for job in range(1, 6):
        server.upload(writes(job, 2000, 1_000_000, start=START - job * DAY, name="usual"))
    server.settle()
    server.upload(writes(6, 4000, 50_000_000, slots=[0, 3000, 1000, 0], name="Victim"))
    server.upload(writes(7, 1000, 10_000_000, user=BOB, node="n2", totals={"retransmits": 9}))
    server.upload(writes(8, 10, 1000, mount="/home", start=START + 1024, name=ODD_NAME, node="n2",
                         totals={"retransmits": 1}))
    server.upload(part(9, kind="pulse", account="physics"))
    server.settle()


def listed(server, *options, user=SUPPORT):
    return json.loads(server.cli("list", "--json", *options, user=user).stdout)


@pytest.mark.parametrize("options, ids", [
    ([], [9, 8, 6, 1, 2, 3, 4, 5]),
    (["--name", "usual", "--limit", 2], [1, 2]),
    (["--name", ODD_NAME], [8]),
    (["--state", "running"], [9]),
    (["--search", "vict"], [6]),
    (["--search", "phys"], [9]),
    (["--search", "3"], [3]),
    (["--search", "%"], []),
    (["--node", "n2"], [8]),
    (["--mount", "/home"], [8]),
    (["--cluster", "other"], []),
    (["--since", "1h"], [9]),
    (["--since", START + 500, "--until", START + 600], [6]),
], ids=str)
def test_filters(server, options, ids):
    assert [job["id"] for job in listed(server, *options, user=ALICE)["jobs"]] == ids


@pytest.mark.parametrize("sort", ["start", "lost"])
def test_pages_hold_every_job_once(server, sort):
    whole = server.get(f"/api/v1/jobs?sort={sort}", SUPPORT).json["jobs"]
    paged, cursor = [], ""
    while cursor is not None:
        page = server.get(f"/api/v1/jobs?sort={sort}&limit=2&cursor={cursor}", SUPPORT).json
        paged, cursor = paged + page["jobs"], page["next"]
    assert paged == whole and len(whole) == 9


def test_common_and_rare_findings_are_listed_in_the_same_order(make_server):
    """The server searches for the two in different ways."""
    server = make_server()
    server.upload(part(1))
    server.stop()
    server.edit_database("""
        WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 12000)
        INSERT INTO jobs (key, cluster, id, uid, restart_count, run, user, start_us, last_us,
            heard_us)
          SELECT i, cluster, i, uid, 0, run, user, start_us + i % 7, last_us, heard_us FROM n, jobs;
        INSERT INTO job_findings (job, finding) SELECT key, 'common' FROM jobs WHERE key % 2 = 0;
        INSERT INTO job_findings (job, finding) SELECT key, 'rare' FROM jobs WHERE key % 500 = 0;
    """)
    server.start()
    for finding, every in [("common", 2), ("rare", 500)]:
        newest = sorted(range(every, 12001, every), key=lambda job: (job % 7, job), reverse=True)
        for user, query in [(SUPPORT, ""), (ALICE, f"&user={ALICE}")]:
            page = server.get(f"/api/v1/jobs?finding={finding}&limit=9{query}", user).json
            assert [job["id"] for job in page["jobs"]] == newest[:9]


def test_a_slow_filesystem_is_judged_by_other_jobs_and_heads_the_losses(server):
    findings = server.profile(6)["findings"]
    assert findings[0]["id"] == "slow_filesystem"
    top = listed(server, "--all", "--sort", "lost")["jobs"][0]
    assert (top["id"], top["finding"], top["message"]) == (6, "slow_filesystem",
                                                           findings[0]["message"])
    assert top["seconds_lost"] == pytest.approx(sum(f["seconds_lost"] or 0 for f in findings))
    assert 6 in [job["id"] for job in listed(server, "--all", "--finding", top["finding"])["jobs"]]


def test_who_loaded_a_mount_in_a_window(server):
    window = ["--all", "--mount", "/scratch", "--since", START + 256, "--until", START + 512]
    load = listed(server, *window)
    assert [(job["id"], job["calls"], job["write_bytes"]) for job in load["jobs"]] == [
        (6, 1000, 1000 << 20), (7, 500, 500 << 20)]
    assert load["window"]["latency_ns"] == pytest.approx((1000 * 50e6 + 500 * 10e6) / 1500)
    assert load["week_before"]["latency_ns"] == pytest.approx(
        (10000 * 1e6 + 3000 * 50e6 + 500 * 10e6) / 13500)
    assert "2 profiled jobs" in server.cli("list", *window, user=SUPPORT).stdout

    mounts = listed(server, "--mounts", "--since", START)["mounts"]
    assert [(row["mount"], row["calls"], row["week_before_latency_ns"]) for row in mounts] == [
        ("/scratch", 5000, 1e6), ("/home", 10, None)]


def test_who_loaded_a_node_and_which_nodes_keep_retransmitting(server):
    load = listed(server, "--all", "--node", "n2", "--since", START, "--until", START + 256)
    assert [(job["user"], job["cpu_s"]) for job in load["jobs"]] == [(BOB, 200)]
    assert [(row["node"], row["retransmitting_jobs"], row["retransmits"])
            for row in listed(server, "--nodes")["nodes"]] == [("n2", 2, 10)]


def test_nodes_that_keep_straggling(make_server):
    def node(job, number):
        compute = 90 if number == 3 else 40
        time = {"compute_s": compute, "mpi_s": 100 - compute}
        return part(job, node=f"n{number}", nodes=4, seconds=100, start=NOW - 500, task_count=8,
                    totals={"cpu_user_s": 200, "time": {k: 2 * v for k, v in time.items()}},
                    tables={"launches": [{"launch": "0", "size": 8, "start": NOW - 500,
                                          "end": NOW - 400}],
                            "ranks": [{"launch": "0", "rank": 2 * number - i, "node": f"n{number}",
                                       "cpu_user_s": 100, "time": time}
                                      for i in (1, 2)]})

    server = make_server()
    for job in (1, 2):
        server.upload(*(node(job, number) for number in (1, 2, 3, 4)))
    server.settle()
    assert [(row["node"], row["straggled_jobs"]) for row in listed(server, "--nodes")["nodes"]] == [
        ("n3", 2)]


def test_the_table_keeps_names_harmless(server):
    heading, *lines = server.cli("list", "--all", "--runs", user=SUPPORT).stdout.splitlines()
    assert heading.split()[:3] == ["JOB", "USER", "NAME"] and len(lines) == 9
    assert re.match(r"8 .*DROP TABLE jobs;--\\x1b.* exit code 0 .* r8-0$", lines[1], re.I)


@pytest.mark.parametrize("query", ["limit=0", "since=monday", "state=done", "sort=name",
                                   "cursor=x", "nmae=solver"])
def test_a_bad_parameter_is_named(server, query):
    response = server.get(f"/api/v1/jobs?{query}", ALICE)
    assert response.status == 400 and query.split("=")[0] in response.json["error"]


def test_a_misspelt_finding_is_pointed_out(server):
    complaint = server.cli("list", "--finding", "slow_filesytem").stderr
    assert "the nearest is 'slow_filesystem'" in complaint
    assert "nearest" not in server.cli("list", "--finding", "slow_filesystem").stderr
