"""Real jobs, read while they run: hangs are named, and jobs that get on are left alone."""
import json
import re
import time

import pytest

from harness import wait_until

NAMED_WITHIN_S = 30
ONE_NODE = "srun --mpi=pmix -N1 -n2 mpi_hang"
TWO_NODES = "srun --mpi=pmix -N2 -n2 mpi_hang"
DEADLOCK = "as in a deadlock: every rank has been in MPI since"
WORK = "timeout 2 sh -c 'while :; do :; done'; date +%s.%N"

# Each prints the time at which it stops working. Nodes, script, and what the finding says.
HANGS = {
    "shared memory": (1, f"{ONE_NODE} deadlock 2", DEADLOCK),
    "tcp": (2, f"{TWO_NODES} deadlock 2", DEADLOCK),
    "mpirun": (2, "mpirun -n 2 --map-by node mpi_hang deadlock 2", DEADLOCK),
    "blocked": (2, f"{TWO_NODES} blocked 2", "1 rank waiting in MPI, rank 1 has been asleep"),
    "script": (1, f"{WORK}; sleep 600", "it has been asleep"),
}
AT_WORK = {
    "one rank computes": (2, "mpirun -n 2 --map-by node mpi_hang computes 2"),
    "copies": (1, f"{ONE_NODE} 1000000 2"),
    "messages": (2, f"{TWO_NODES} 100000 2"),
    "suspended": (1, "srun -n1 sh -c 'date +%s.%N; while :; do :; done'"),
}


def stall_in(profile):
    return next((row for row in profile["findings"] if row["id"] == "stall"), None)


class Running:
    def __init__(self, cluster, nodes, script):
        self.cluster = cluster
        self.job = cluster.sbatch(script, f"-N{nodes}", "-n2", "--mem=200")

    @property
    def since(self):
        return float(wait_until(lambda: re.search(r"^[\d.]+$", self.job.output, re.M),
                                "the work to end")[0])

    def report(self, step=""):
        return json.loads(
            self.cluster.run("dcprof", "report", "--json", f"{self.job.id}{step}").stdout)

    def stalled(self):
        return wait_until(lambda: stall_in(now := self.report()) and now, "a stall")

    def watch(self, *options):
        return self.cluster.start("dcprof", "watch", *options, self.job.id)


@pytest.fixture(scope="module")
def jobs(cluster):
    """They run side by side. Each has a `watch` from the start, and stays until the last test."""
    made = {name: Running(cluster, *case[:2]) for name, case in {**HANGS, **AT_WORK}.items()}
    try:
        for each in made.values():
            each.watcher = each.watch("--json")
        assert made["suspended"].since
        wait_until(lambda: (so_far := made["suspended"].job.profile_so_far())
                   and so_far["totals"]["cpu_user_s"] > 0.3)
        cluster.run("scontrol", "suspend", made["suspended"].job.id, user="root")
        yield made
    finally:
        cluster.run("scancel", *(each.job.id for each in made.values()), check=False)
        for each in made.values():
            each.job.wait()
            each.watcher.wait(check=False)


def watched(running, until):
    """Its lines from here on, up to the first for which until(line) holds."""
    lines = []
    while not lines or not until(lines[-1]):
        lines.append(json.loads(running.watcher.process.stdout.readline()))
        assert lines[-1]["time"] < running.since + 120
    return lines


@pytest.mark.parametrize("name", HANGS)
def test_a_hang_is_named_in_watch_report_and_list(cluster, jobs, name):
    running, words = jobs[name], HANGS[name][2]
    line = watched(running, lambda line: line["stall"])[-1]
    assert words in line["stall"]
    assert line["time"] - running.since < NAMED_WITHIN_S

    profile = running.stalled()
    first = profile["findings"][0]
    assert (first["id"], first["severity"], first["ongoing"]) == ("stall", "critical", True)
    assert words in first["message"]
    assert profile["progress"]["last"] == pytest.approx(running.since, abs=6)
    listed = cluster.run("dcprof", "list", "--json", "--name", running.job.name)
    assert words in json.loads(listed.stdout)["jobs"][0]["message"]


def test_a_step_is_current_and_has_its_ranks(jobs):
    asked = time.time()
    profile = jobs["tcp"].report(".0")
    assert asked - profile["job"]["updated"] < 15
    assert profile["job"]["start"] < profile["job"]["tables_updated"] <= profile["job"]["updated"]
    assert sorted(rank["node"] for rank in profile["ranks"]) == sorted(
        node["node"] for node in profile["nodes"])
    assert DEADLOCK in stall_in(profile)["message"]


@pytest.mark.parametrize("name", AT_WORK)
def test_a_job_that_gets_on_or_is_suspended_has_not_stalled(jobs, name):
    running = jobs[name]
    lines = watched(running, lambda line: line["time"] > running.since + 20)
    assert [line["stall"] for line in lines if line["stall"]] == []
    assert lines[-1]["suspended"] == (name == "suspended")
    assert stall_in(running.report()) is None
    assert stall_in(running.report(".0")) is None


@pytest.mark.parametrize("name", ["shared memory", "mpirun"])
def test_a_deadlock_is_still_named_once_the_job_is_killed(cluster, jobs, name):
    running = jobs[name]
    running.stalled()
    cluster.run("scancel", running.job.id)
    profile = running.job.wait().profile()
    stall = stall_in(profile)
    assert "every rank was in MPI" in stall["message"]
    assert stall["seconds_lost"] == pytest.approx(profile["job"]["end"] - running.since, abs=6)
    assert profile["job"]["tables_updated"] is None
