"""A job of several steps: its files count once, and Slurm's own traffic is not its peers'."""
import os

import pytest

STEPS = 5
FILES = 300


@pytest.fixture(scope="module")
def folder(cluster):
    path = cluster.work / f"inputs-{os.getpid()}"
    path.mkdir()
    for number in range(FILES):
        (path / str(number)).write_text("x")
    return path


def test_short_steps_are_start_up_and_their_files_count_once(cluster, folder):
    code = f"import numpy; [open(f'{folder}/{{i}}').read() for i in range({FILES})]"
    job = cluster.sbatch(f'for i in $(seq {STEPS}); do srun /usr/bin/python3 -c "{code}"; done',
                         dcprof="exact,quiet")
    profile = job.wait().profile()
    inputs, = (row for row in profile["directories"] if row["path"] == str(folder))
    assert (inputs["file_count"], inputs["opens"]) == (FILES, STEPS * FILES)
    findings = {finding["id"]: finding for finding in profile["findings"]}
    assert findings["repeated_startup"]["evidence"]["count"] == STEPS
    assert "steps are largely start-up" in findings["repeated_startup"]["message"]
    assert not {"file_flood", "same_file_read", "small_io", "failed_lookups"} & set(findings)


def test_only_what_the_jobs_programs_contact_is_a_peer(cluster):
    """curl and srun's summary talk to the same port of the same server."""
    job = cluster.sbatch("srun --mpi=pmix mpi_hello; squeue; curl -s https://login:6831/", "-N2",
                         dcprof="net")
    profile = job.wait().profile()
    assert [(row["remote"], row["connections"]) for row in profile["endpoints"]
            if row["connections"]] == [("10.77.0.254:6831", 1)]
    by_program = {row["comm"]: row for row in profile["processes"]}
    assert by_program["curl"]["infrastructure_connects"] == 0
    assert by_program["mpi_hello"]["infrastructure_connects"] == 1
    assert {row["comm"] for row in profile["connections"] if row["infrastructure"]} == {
        "srun", "squeue", "dcprof", "mpi_hello"}
