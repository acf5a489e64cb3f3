"""Files across the nodes of a cluster, and the governor under real MPI programs.

The sandbox's nodes share one kernel, so each would pay for the others' calls: tests of coverage
use one node."""
import shutil

from container_runtime import container_runtime
from file_profiles import MEBIBYTE, files_in, pick
from harness import WORKLOADS, wait_until
from prerequisites import skip_unless_ci

LAMMPS_ATTEMPTS = 5
LAMMPS_INPUT = """
units lj
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
dump 1 all atom 100 melt.dump
run 400
"""


def test_mpi_io_to_one_file_is_one_row(cluster, folder):
    profile = cluster.srun("-N3", "--mpi=pmix", "mpi_files", "shared", folder / "field",
                           dcprof="io,exact").profile()
    row, = [row for row in profile["files"] if row["path"] == f"{folder}/field"]
    assert pick(row, "writes", "write_bytes", "rank_count", "node", "size_bytes") == [
        6, 6 * MEBIBYTE, 3, None, 6 * MEBIBYTE]
    assert row["slowest_rank"]["bytes"] == (row["slowest_rank"]["rank"] + 1) * MEBIBYTE


def test_node_local_files_of_one_path_stay_apart(cluster, folder):
    profile = cluster.srun("-N3", "sh", "-c", f"echo 1234 | tee -a {folder}/all; "
                           "echo 12 >/tmp/own", dcprof="io,exact").profile()
    assert sorted(pick(row, "node", "fs_type", "write_bytes") for row in profile["files"]
                  if row["path"] == "/tmp/own") == [[f"n{n}", "tmpfs", 3] for n in (1, 2, 3)]
    assert pick(files_in(profile, folder)["all"], "write_bytes", "rank_count") == [15, 3]


def test_paths_in_a_container_read_as_the_program_saw_them(cluster, folder):
    runtime = container_runtime()
    for name in ("root/bin", "root/data", "root/etc", "root/proc", "root/dev", "root/sys", "out"):
        (folder / name).mkdir(parents=True)
    (folder / "out").chmod(0o777)
    shutil.copy(WORKLOADS / "file_calls_static", folder / "root/bin/work")
    shutil.copy("/bin/sh", folder / "root/bin/sh")
    profile = cluster.srun(runtime, "exec", "--userns", "--no-home", "--bind",
                           f"/usr,/lib,/lib64,{folder}/out:/data", "--pwd", "/data",
                           folder / "root", "/bin/work", dcprof="io,exact").profile()
    files = files_in(profile, "/data")
    for name in ("sizes", "backward", "target", "stdio"):
        assert pick(files[name], "write_bytes", "mount") == [
            (folder / "out" / name).stat().st_size, "/data"]


def test_a_job_killed_with_sigkill(cluster, folder):
    job = cluster.start_srun("sh", "-c", f"exec >{folder}/log; echo 12; echo 345; exec sleep 600",
                             dcprof="io,syscalls,exact")
    wait_until(lambda: (folder / "log").exists() and (folder / "log").stat().st_size == 7)
    cluster.run("scancel", "--signal=KILL", job.id)
    job.wait(check=False)
    assert pick(files_in(job.profile(), folder)["log"], "writes", "write_bytes") == [2, 7]


def test_lammps_over_shared_memory_is_fully_covered(cluster, folder):
    """The hooks' budget is the node's, and here the node is a machine that may have other work. A
    run that such work disturbed must say so, and is made again."""
    (folder / "melt").write_text(LAMMPS_INPUT)
    for _ in range(LAMMPS_ATTEMPTS):
        profile = cluster.srun("-N1", "-n2", "--mpi=pmix", "--chdir", folder, "lmp", "-in", "melt",
                               env={"OMPI_MCA_btl": "vader,self"}).profile()
        causes = profile["quality"]["coverage_causes"]
        assert not any("job's own" in cause for cause in causes)
        if not any("not traced" in cause for cause in causes):
            break
        assert profile["quality"]["syscall_coverage"] < 1
    else:
        skip_unless_ci(f"other work on this machine disturbed all {LAMMPS_ATTEMPTS} runs")
    assert profile["quality"]["syscall_coverage"] == 1
    row = files_in(profile, folder)["melt.dump"]
    assert row["write_bytes"] == (folder / "melt.dump").stat().st_size
    assert not row.get("lower_bound")


def test_a_loop_of_one_byte_writes_is_labelled_and_its_total_exact(cluster, folder):
    count = 2000000
    job = cluster.srun("dd", "if=/dev/zero", f"of={folder}/bytes", "bs=1", f"count={count}",
                       "status=none")
    profile = job.profile()
    row = files_in(profile, folder)["bytes"]
    assert profile["totals"]["write_bytes"] == count
    assert 0 < row["write_bytes"] < count and row["lower_bound"]
    assert 0 < profile["quality"]["syscall_coverage"] < 1
    assert profile["quality"]["coverage_causes"]
    assert "lower bound" in cluster.run("dcprof", "report", f"{job.id}.0").stdout


def test_checkpoints_are_seen_in_a_job_that_polls(cluster, folder):
    profile = cluster.srun("-N1", "-n2", "--mpi=pmix", "mpi_files", "checkpoints", folder / "state",
                           4, 15, env={"OMPI_MCA_btl": "tcp,self", "OMPI_MCA_pml": "ob1"}).profile()
    written = sum(path.stat().st_size for path in folder.iterdir())
    seen = sum(row["write_bytes"] for row in files_in(profile, folder).values())
    print(f"saw {seen / written:.1%} of the bytes; {profile['quality']}")
    assert written == 200 * MEBIBYTE and seen >= 0.8 * written
    assert profile["quality"]["syscall_coverage"] < 0.5
    # The budget, the first bucket and the last debt come to 1.7%.
    assert profile["quality"]["overhead_percent"] < 3
    assert profile["totals"]["latency_trend"] or profile["totals"]["throughput_trend"]
