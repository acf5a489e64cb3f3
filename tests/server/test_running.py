"""A running job: current totals over older tables, and a stall at any age."""
import json
import subprocess

import pytest

from harness import wait_until
from local_server import ALICE, NOW, as_user, part

START = NOW - 40000
TEN_HOURS = 36000


def figures(job, kind, age, node="n1", nodes=1, compute=None, mpi=0, idle=0, start=START, **facts):
    """A node with one rank on one CPU, which has not worked for the last `idle` seconds."""
    time = {"compute_s": age - mpi if compute is None else compute, "mpi_s": mpi}
    time["sleep_s"] = age - sum(time.values())
    counters = {"cpu_user_s": time["compute_s"] + mpi, "cpu_system_s": 0}
    rank = {"launch": "0", "rank": int(node[1:]) - 1, "node": node, "start": start,
            "end": start + age, "time": time, **counters}
    launch = {"launch": "0", "size": nodes, "start": start, "end": start + age}
    tables = {} if kind == "pulse" else {"ranks": [rank], "launches": [launch]}
    made = part(job, node=node, nodes=nodes, kind=kind, round=age, start=start, seconds=age,
                totals=counters, tables=tables, cpus=1, task_count=nodes, **facts)
    made["totals"] = {**counters, "time": time}
    made["progress"] = {"last": start + age - idle, "known_until": start + age,
                        **({"ranks_in_mpi": 1, "launch_size": nodes} if idle else {})}
    return made


def findings(profile):
    return {row["id"]: row for row in profile["findings"]}


def listed(server, job, query=""):
    rows = server.get(f"/api/v1/jobs?q={job}{query}", ALICE).json["jobs"]
    return rows[0] if rows else None


@pytest.mark.parametrize("name", ["1", "1.0"])
@pytest.mark.parametrize("order", [1, -1])
def test_totals_are_of_the_newest_pulse_and_tables_give_their_moment(make_server, name, order):
    server = make_server()
    for each in [figures(1, "checkpoint", 180), figures(1, "pulse", 320, mpi=100)][::order]:
        server.upload(each)
        server.profile(name)
    profile = server.profile(name)
    assert (profile["job"]["updated"], profile["job"]["tables_updated"]) == (START + 320,
                                                                             START + 180)
    assert (profile["totals"]["time"]["mpi_s"], profile["nodes"][0]["cpu_user_s"]) == (100, 320)
    assert [rank["time"]["compute_s"] for rank in profile["ranks"]] == [180]
    assert list(findings(profile)) == ["no_verdict"]
    assert profile["quality"]["blind_spots"] == []

    server.upload(figures(1, "checkpoint", 322))
    assert server.profile(name)["job"]["updated"] == START + 322
    server.upload(figures(1, "final", 330))
    assert server.profile(name)["job"]["tables_updated"] is None


def test_before_a_checkpoint_there_are_no_tables_to_judge(server):
    server.upload(figures(2, "pulse", 8, compute=1))
    profile = server.profile(2)
    assert profile["job"]["tables_updated"] is None
    assert list(findings(profile)) == ["no_verdict"]


def test_a_finding_is_judged_at_the_time_of_its_tables(server):
    """Rank 1 computes for 40 s of 100, so sharing the work would save 30 s."""
    def upload(kind, age):
        server.upload(figures(3, kind, age, nodes=2),
                      figures(3, kind, age, "n2", 2, mpi=0.6 * age))

    upload("checkpoint", 100)
    upload("pulse", 120)
    for name in ("3", "3.0"):
        finding = findings(server.profile(name))["imbalance"]
        assert (finding["seconds_lost"], finding["as_of"]) == (pytest.approx(30), START + 100)


def test_tables_of_different_moments_are_no_imbalance(server):
    server.upload(figures(4, "checkpoint", 60, nodes=2), figures(4, "checkpoint", 180, "n2", 2),
                  figures(4, "pulse", 181, nodes=2))
    for name in ("4", "4.0"):
        profile = server.profile(name)
        assert list(findings(profile)) == ["no_verdict"]
        assert "have not been judged" in " ".join(profile["quality"]["blind_spots"])


def hang(server, job, kind, idle_of_node):
    server.upload(*(figures(job, kind, TEN_HOURS + 20, f"n{n}", len(idle_of_node), mpi=idle,
                            idle=idle) for n, idle in enumerate(idle_of_node, 1)))


def test_a_deadlock_of_seconds_after_ten_hours_comes_first(server):
    server.upload(figures(5, "checkpoint", TEN_HOURS - 600, nodes=2),
                  figures(5, "checkpoint", TEN_HOURS - 600, "n2", 2, mpi=20000))
    assert listed(server, 5)["finding"] == "imbalance"
    hang(server, 5, "pulse", [20, 500])
    words = ("every rank has been in MPI since 10 h after its start, "
             "and it has done nothing for 20 s")
    assert words in listed(server, 5)["message"]
    first, second = server.profile(5)["findings"][:2]
    assert (first["id"], first["seconds_lost"], second["id"]) == ("stall", 20, "imbalance")
    assert f"!! The job has stalled, as in a deadlock: {words}" in server.cli(
        "watch", "--count", 2, 5).stdout

    server.upload(figures(5, "pulse", TEN_HOURS + 25, nodes=2))
    assert "stall" not in findings(server.profile(5))


def test_a_node_that_works_is_silent_or_unheard_means_no_stall(server):
    hang(server, 6, "pulse", [500, 0])
    server.upload(figures(7, "pulse", 1000, nodes=2, mpi=500, idle=500),
                  figures(7, "pulse", 500, "n2", 2))
    server.upload(figures(8, "pulse", 1000, nodes=2, mpi=500, idle=500))
    for job, lines in [(6, 2), (7, 2), (8, 1)]:
        assert "stall" not in findings(server.profile(job))
        assert "stalled" not in server.cli("watch", "--count", lines, job).stdout


def test_pulses_cause_no_merge_until_the_job_stalls(make_server):
    server = make_server()
    for age in range(5, 50, 5):
        server.upload(figures(1, "pulse", age, nodes=2, mpi=age - 1, idle=age - 1),
                      figures(1, "pulse", age, "n2", 2))
    assert (server.metric("merges_total"), server.metric("pending_merges")) == (0, 0)
    server.upload(figures(1, "pulse", 60, nodes=2, mpi=59, idle=59),
                  figures(1, "pulse", 60, "n2", 2, mpi=15, idle=15))
    assert server.metric("pending_merges") == 1
    server.stop()
    server.edit_database("UPDATE jobs SET due_us = 0")
    server.start()
    wait_until(lambda: listed(server, 1, "&finding=stall"), "a merge that nobody asked for")


def test_watch_shows_the_split_of_each_interval(server):
    server.upload(figures(9, "pulse", 10, nodes=2), figures(9, "pulse", 10, "n2", 2, compute=5))
    _, heading, line = server.cli("watch", "--count", 1, "--node", "n2", 9).stdout.splitlines()
    cells = dict(zip(heading.split(), line.split(), strict=True))
    assert (cells["cmp"], cells["mpi"], cells["slp"], cells["cpus"]) == ("50", "0", "50", "0.5")

    with server.start_cli("watch", "--json", "--summary", "--count", 2, 9) as watch:
        assert json.loads(watch.stdout.readline())["compute_percent"] == 75
        server.upload(figures(9, "pulse", 20, nodes=2, mpi=8),
                      figures(9, "pulse", 20, "n2", 2, compute=5, mpi=10))
        line = json.loads(watch.stdout.readline())
    assert [line[f"{share}_percent"] for share in ("compute", "mpi", "sleep")] == [10, 90, 0]


def test_watch_into_a_full_device_gives_the_true_error(server):
    server.upload(figures(10, "pulse", 10))
    with open("/dev/full", "w") as full:
        result = subprocess.run([server.folder / "dcprof", "watch", "10"], stdout=full, text=True,
                                stderr=subprocess.PIPE, timeout=60, **as_user(ALICE),
                                env={"DCPROF_CONF": str(server.config)})
    assert (result.returncode, "No space left on device" in result.stderr) == (1, True)
