"""TCP between the nodes of real jobs, from the plugin to the stored profile."""
import tempfile
from pathlib import Path

import pytest

from harness import wait_until

BYTES = 1_000_002
MPI_BYTES = 2_000_000
OVER_TCP = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self"}


def matrix(profile, at_least=0):
    return {(link["from_rank"], link["to_rank"]): link["bytes"] for link in profile["links"]
            if link["transport"] == "tcp" and link["bytes"] >= at_least}


def check_ring(profile, size, unit):
    """Against the arithmetic of tcp_ring."""
    links = {}
    for rank in range(size):
        links[rank, (rank + 1) % size] = (rank + 1) * unit
        links[(rank + 1) % size, rank] = unit // 2
    assert matrix(profile) == links
    assert [row["rank"] for row in profile["ranks"]] == list(range(size))
    for row in profile["ranks"]:
        assert row["tcp_tx_bytes"] == sum(n for (a, _), n in links.items() if a == row["rank"])
        assert row["tcp_rx_bytes"] == sum(n for (_, b), n in links.items() if b == row["rank"])
        assert (row["connects"], row["accepts"], row["closes"]) == (1, 1, 2)
    assert profile["totals"]["tcp_tx_bytes"] == sum(links.values())
    assert sum(node["tcp_rx_bytes"] for node in profile["nodes"]) == sum(links.values())
    assert profile["endpoints"] == []
    assert (profile["state"], profile["quality"]["lost_events"]) == ("complete", 0)


def check_mpi_matrix(profile, launch, size):
    """Against mpi_matrix. Open MPI adds its headers, and small messages of its own."""
    rows = [row for row in profile["ranks"] if row["launch"] == launch]
    assert [row["rank"] for row in rows] == list(range(size))
    assert {row["comm"] for row in rows} == {"mpi_matrix"}
    assert len({row["node"] for row in rows}) > 1
    own = {"links": [link for link in profile["links"]
                     if link["from_launch"] == link["to_launch"] == launch]}
    heavy = matrix(own, at_least=MPI_BYTES // 100)
    assert set(heavy) == {(rank, (rank + 1) % size) for rank in range(size)}
    for (sender, _), count in heavy.items():
        assert 1 <= count / ((sender + 1) * MPI_BYTES) < 1.01


def test_concurrent_jobs_of_two_users_are_exact_and_apart(cluster):
    """Both use threads and forked children, and one is a static binary."""
    runs = [("user1", "tcp_ring", 6, BYTES), ("user2", "tcp_ring_static", 3, 70_000)]
    folder = Path(tempfile.mkdtemp(dir=cluster.work))
    folder.chmod(0o777)
    jobs = []
    for user, program, size, unit in runs:
        (folder / f"{user}.wait").touch()
        jobs.append(cluster.start_srun("-N3", f"-n{size}", "--mem=100", program, folder / user,
                                       unit, user=user, dcprof="net,quiet"))
    wait_until(lambda: len(list(folder.glob("user?.[0-9]"))) == 9, "both jobs to listen")
    for gate in list(folder.glob("*.wait")):
        gate.unlink()

    for job, (user, program, size, unit) in zip(jobs, runs):
        profile = job.wait().profile()
        check_ring(profile, size, unit)
        assert profile["job"]["user"] == user
        assert {process["comm"] for process in profile["processes"]} == {program[:15]}
        assert any(link["from_node"] != link["to_node"] for link in profile["links"])


def test_links_under_open_mpi(cluster):
    profile = cluster.srun("-N3", "-n4", "--mpi=pmix", "mpi_matrix", MPI_BYTES,
                           env=OVER_TCP).profile()
    assert [(launch["launch"], launch["size"]) for launch in profile["launches"]] == [("0", 4)]
    check_mpi_matrix(profile, "0", 4)
    assert profile["quality"]["gather"] == "mpi"


@pytest.mark.parametrize("export, sizes", [("ALL", [4, 3]), ("NONE", [4])])
def test_each_mpirun_in_a_batch_script_is_one_launch_across_steps(cluster, export, sizes):
    program = cluster.run("sh", "-c", "command -v mpi_matrix").stdout.strip()
    script = "".join(f"mpirun --mca pml ob1 --mca btl tcp,self -n {size} {program} {MPI_BYTES}\n"
                     for size in sizes)
    # Under --export=NONE, mpirun finds its own daemon only with this line, profiled or not.
    script = f"export PATH; unset SLURM_EXPORT_ENV\n{script}"
    job = cluster.sbatch(script, "-N2", "--ntasks-per-node=2", f"--export={export}",
                         dcprof="net").wait()
    profile = job.profile()
    assert profile["job"]["exit_code"] == 0, job.output
    launches = sorted(profile["launches"], key=lambda launch: launch["start"])
    assert [launch["size"] for launch in launches] == sizes
    for launch in launches:
        check_mpi_matrix(profile, launch["launch"], launch["size"])
    launchers = {process["comm"] for process in profile["processes"] if process["rank"] is None}
    assert {"mpirun", "orted", "srun"} <= launchers


def test_hydra_proxies_on_several_nodes_make_one_launch(cluster):
    job = cluster.sbatch("mpiexec.mpich sh -c 'fork_flood 1 1 $((100 + PMI_RANK))'", "-N2",
                         "--ntasks-per-node=2", dcprof="net").wait()
    profile = job.profile()
    assert [launch["size"] for launch in profile["launches"]] == [4], job.output
    assert [(row["rank"], row["write_bytes"]) for row in profile["ranks"]] == [
        (rank, 100 + rank) for rank in range(4)]


def test_ranks_run_on_through_the_components_of_a_heterogeneous_job(cluster):
    job = cluster.srun("-N1", "-n2", "true", ":", "-N1", "-n3", "true", dcprof="net,quiet")
    listed = cluster.run("squeue", "-h", "-t", "all", "-n", job.name, "-o", "%i").stdout
    leader = listed.split("+")[0]
    assert [row["rank"] for row in cluster.profile(f"{leader}+1")["ranks"]] == [2, 3, 4]
