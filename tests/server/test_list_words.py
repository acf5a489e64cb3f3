"""What `dcprof list` prints about each job."""
import json
import re

import pytest

import generated
from local_server import ALICE, NOW, part, uid


@pytest.fixture(scope="module", autouse=True)
def jobs(server):
    for each in (part(1, outcome="completed"),
                 part(2, outcome="signal", signal="SIGSEGV", failed_rank=1, exit_code=139),
                 part(3, outcome="timeout", exit_code=143),
                 part(4, outcome="failed", exit_code=3),
                 part(5, "batch", outcome="completed"), part(5, outcome="failed", exit_code=3),
                 part(6, kind="pulse")):
        server.upload(each)
    facts = {"id": 7, "uid": uid(ALICE), "user": ALICE, "start": NOW - 500, "end": NOW - 420}
    lookups = [{"path": "/x", "error": "ENOENT", "count": 10**5, "time_ns": 12 * 10**9}]
    server.upload(*({**generated.part(index, 3, 4, job=facts), "series": [],
                     "failed_lookups": lookups} for index in range(3)))
    server.settle()


def rows(server, *options):
    heading, *lines = (re.split(r"  +", line)
                       for line in server.cli("list", *options).stdout.splitlines())
    return {int(cells[0]): dict(zip(heading, cells)) for cells in lines}


def test_each_job_says_how_it_ended(server):
    assert {job: row["OUTCOME"] for job, row in rows(server).items()} == {
        1: "completed", 2: "SIGSEGV in rank 1", 3: "time limit reached",
        4: "failed with exit code 3", 5: "completed, 1 step failed", 6: "running",
        7: "exit code 0"}


def test_the_filter_takes_several_outcomes_and_refuses_others(server):
    assert set(rows(server, "--outcome", "timeout,signal")) == {2, 3}
    refused = server.cli("list", "--outcome", "timeout,crashed", check=False)
    assert refused.returncode == 2 and "node_failure, not 'crashed'" in refused.stderr


def test_a_narrow_terminal_keeps_the_outcome_and_the_finding(server):
    lines = server.cli("list", env={"COLUMNS": "80"}).stdout.splitlines()
    assert lines[0].split() == ["JOB", "NAME", "OUTCOME", "TIME", "LOST", "FINDING"]
    assert max(map(len, lines)) <= 80


def test_the_loss_is_that_of_the_finding_beside_it(server):
    first, second, *_ = json.loads(server.cli("report", "--json", 7).stdout)["findings"]
    assert first["id"] == "imbalance" and second["seconds_lost"] > 1
    listed = rows(server)
    assert listed[7]["FINDING"] == "uneven work"
    assert float(listed[7]["LOST"].removesuffix(" s")) == pytest.approx(first["seconds_lost"],
                                                                        abs=0.1)
    assert not any("_" in row["FINDING"] for row in listed.values())
