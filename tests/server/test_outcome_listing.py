"""How jobs ended, in merged profiles and in the list."""
import gzip
import itertools
import json
import shutil

import pytest

from harness import ROOT
from local_server import ALICE, BOB, NOW, SERVER, SUPPORT, part

START = NOW - 1000
ENDING = ("outcome", "signal", "failed_rank", "failed_exit_code")


def ended(job, exit_code=0, at=None, rank=None, signal=None, saw=None, **options):
    """A node's final part. A task failed `at` that many seconds; `saw` is more of job.ending."""
    failure = at and {"time": START + at, "rank": rank, "signal": signal, "exit_code": exit_code}
    return part(job, **{"start": START, **options}, exit_code=exit_code,
                ending={"out_of_memory": False, "first_failure": failure, **(saw or {})})


def killed(reason, at):
    return {"slurm_state": reason, "signalled": START + at, "killed": True}


def ending_of(record):
    return tuple(record[field] for field in ENDING)


def rows(server, query="", user=ALICE):
    server.settle()
    return {row["id"]: row for row in server.get(f"/api/v1/jobs?{query}", user).json["jobs"]}


NODES = {
    "the first of two failures": (
        [dict(exit_code=134, at=5, rank=0, signal="SIGABRT"), dict(exit_code=3, at=4, rank=7),
         dict(exit_code=137, saw=killed("running", 3))], ("failed", None, 7, 3)),
    "a crash, then the time limit": (
        [dict(exit_code=139, at=2, rank=5, signal="SIGSEGV"),
         dict(exit_code=143, saw=killed("timeout", 9)), dict(exit_code=143, saw=killed(None, 9))],
        ("timeout", "SIGSEGV", 5, 139)),
    "a rank that lost a cancelled peer": (
        [dict(exit_code=1, at=8.9, rank=2), dict(exit_code=143, saw=killed("cancelled", 9))],
        ("cancelled", None, None, None)),
    "a controller that has heard of the lack of memory already": (
        [dict(), dict(exit_code=137, at=3, rank=1, signal="SIGKILL",
                      saw={"slurm_state": "out_of_memory", "out_of_memory": True})],
        ("out_of_memory", "SIGKILL", 1, 137)),
    "an MPI_Abort that Slurm's SIGKILL overtook": (
        [dict(exit_code=137, saw={**killed("running", 9), "may_be_mpi_abort": True}),
         dict(exit_code=137, saw=killed(None, 9))], ("signal", "SIGKILL", None, 137)),
    "a kill with no word from the controller": (
        [dict(), dict(saw=killed(None, 9))], (None, None, None, None)),
    "a missing node": ([dict(), dict(kind="lost")], (None, None, None, None)),
    "a node that still runs": (
        [dict(exit_code=1, at=1, rank=0), dict(kind="checkpoint")], (None, None, None, None)),
}


@pytest.mark.parametrize("case", NODES)
def test_the_nodes_of_a_step_give_one_ending_in_any_order(server, case):
    nodes, expected = NODES[case]
    first = 1000 + 10 * list(NODES).index(case)
    for job, order in enumerate(itertools.permutations(range(len(nodes))), first):
        for node in order:
            server.upload(ended(job, node=f"n{node + 1}", nodes=len(nodes), **nodes[node]))
        assert ending_of(server.profile(f"{job}.0")["job"]) == expected
        assert ending_of(server.profile(job)["job"]) == expected


def test_a_script_whose_own_node_was_lost_has_the_outcome_that_its_step_saw(server):
    server.upload(part(20, step="batch", kind="lost", start=START))
    server.upload(ended(20, 143, node="n2", node_list="n2", saw=killed("node_failure", 9)))
    assert server.profile(20)["job"]["outcome"] == "node_failure"


OUT_OF_MEMORY = dict(exit_code=137, signal="SIGKILL", saw={"out_of_memory": True})


@pytest.mark.parametrize("job, step, exit_code, later_s, expected", [
    (21, OUT_OF_MEMORY, 1, 2, ("out_of_memory", "SIGKILL", 3, 137)),
    (22, OUT_OF_MEMORY, 1, 900, ("failed", None, None, 1)),
    (23, dict(exit_code=2), 2, 900, ("failed", None, None, 2)),
    (24, dict(exit_code=139, signal="SIGSEGV"), 139, 900, ("signal", "SIGSEGV", 3, 139)),
])
def test_a_script_that_fails_long_after_its_step_has_its_own_ending(server, job, step, exit_code,
                                                                    later_s, expected):
    server.upload(ended(job, at=10, rank=3, seconds=10, **step))
    server.upload(ended(job, exit_code, at=10 + later_s, step="batch", seconds=10 + later_s))
    assert ending_of(server.profile(job)["job"]) == expected


@pytest.mark.parametrize("job, steps, suspended_s", [
    (30, {"0": (0, 30, 5), "1": (40, 30, 3)}, 8),
    (31, {"0": (0, 30, 5), "1": (40, 30, 3), "2": (41, 29, 3)}, 8),
    (32, {"batch": (0, 70, 10), "0": (1, 30, 5), "1": (40, 30, 3)}, 10),
], ids=["in sequence", "side by side", "in a script"])
def test_suspension_counts_once_and_is_no_part_of_the_duration(server, job, steps, suspended_s):
    for step, (start, seconds, suspended) in steps.items():
        server.upload(ended(job, step=step, start=START + start, seconds=seconds,
                            suspended_s=suspended))
    assert server.profile(job)["job"]["suspended_s"] == suspended_s
    assert rows(server)[job]["duration_s"] == 70 - suspended_s


def test_the_list_has_the_ending_and_filters_by_it(make_server):
    server = make_server()
    server.upload(ended(1))
    server.upload(ended(2, 139, at=1, rank=3, signal="SIGSEGV"))
    server.upload(ended(3, 143, saw=killed("timeout", 9)))
    server.upload(ended(4, 143, saw=killed("timeout", 9), user=BOB))
    server.upload(ended(5, step="batch"))
    server.upload(ended(5, 2, at=1, rank=0))
    listed = rows(server)
    assert ending_of(listed[2]) == ("signal", "SIGSEGV", 3, 139)
    assert (listed[5]["outcome"], listed[5]["failed_steps"]) == ("completed", 1)
    for sort in "start", "lost":
        assert set(rows(server, f"outcome=signal,timeout&sort={sort}")) == {2, 3}
        assert set(rows(server, f"outcome=timeout&sort={sort}", SUPPORT)) == {3, 4}
    shown = json.loads(server.cli("list", "--json", "--outcome", "completed").stdout)
    assert {row["id"] for row in shown["jobs"]} == {1, 5}
    for wrong in "crashed", "failed,", "failed;signal", ",".join(["failed"] * 9):
        assert server.get(f"/api/v1/jobs?outcome={wrong}", ALICE).status == 400

    server.upload(part(1, step="1", kind="pulse"))
    assert rows(server)[1]["outcome"] is None
    assert set(rows(server, "outcome=completed")) == {5}


def test_jobs_in_a_database_of_schema_2_keep_their_rows_and_have_no_outcome(make_server):
    server = make_server({"server.keep_days": 0}, start=False)
    fixture = ROOT / "tests/server/schema-1.db.gz"
    server.database.write_bytes(gzip.decompress(fixture.read_bytes()))
    server.edit_database("""
        DROP INDEX jobs_by_owner;
        CREATE INDEX jobs_by_owner ON jobs (uid, start_us, key, name, state, user);
        PRAGMA user_version = 2;""")
    shutil.chown(server.database, SERVER)
    server.start()
    server.upload(ended(3))
    old = rows(server, user="root")[1]
    assert (old["state"], old["exit_code"], old["duration_s"]) == ("complete", 0, 10)
    assert ending_of(old) == (None,) * 4
    assert server.profile(1, "root")["job"].get("outcome") is None
    assert set(rows(server, "outcome=completed", "root")) == {3}
