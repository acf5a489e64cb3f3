"""The sandbox is a working cluster, and leaves nothing behind."""
import re
import subprocess
from pathlib import Path

from harness import wait_until


def test_run_passes_on_input_output_and_status(cluster):
    result = cluster.run("sh", "-c", "cat; id -un; hostname; pwd; exit 7", input="in\n",
                         user="user2", node="n2", check=False)
    assert result.stdout.split() == ["in", "user2", "n2", str(cluster.work)]
    assert result.returncode == 7


def test_mpi_runs_under_srun_and_mpirun(cluster):
    expected = ["0 3 n1", "1 3 n2", "2 3 n3"]
    batch = cluster.sbatch("mpirun mpi_hello", "-N3", dcprof=None)
    job = cluster.srun("-N3", "--mpi=pmix", "mpi_hello", dcprof=None)
    assert sorted(job.stdout.splitlines()) == expected
    assert sorted(batch.wait().output.splitlines()) == expected


def test_nodes_reach_each_other_over_ipv4_and_ipv6(cluster):
    listen = ("import socket\n"
              "s = socket.create_server(('', 0), family=socket.AF_INET6, dualstack_ipv6=True)\n"
              "print(s.getsockname()[1], flush=True)\n"
              "print(s.accept()[1][0], s.accept()[1][0])")
    server = cluster.start("/usr/bin/python3", "-c", listen, node="n1")
    port = int(server.process.stdout.readline())
    for host in ("n1", "n1-v6"):
        cluster.run("bash", "-c", f": >/dev/tcp/{host}/{port}", node="n3")
    assert server.wait().stdout.split() == ["::ffff:10.77.0.3", "fd77::3"]


def test_down_leaves_no_process_mount_cgroup_or_bpf_program(make_cluster):
    cluster = make_cluster(nodes=1)
    cluster.start_srun("sh", "-c", "touch began; sleep 1000")
    wait_until((cluster.work / "began").exists)
    init = (cluster.state / "init.pid").read_text().split()[0]
    members = subprocess.check_output(["pgrep", "--ns", init, "--nslist", "pid"], text=True).split()
    cgroups = [line.split(" ", 1)[1]
               for line in (cluster.state / "cgroups").read_text().splitlines()]
    (collector,) = cluster.pids("dcprof-collector", "n1")
    held = cluster.run("sh", "-c", f"cat /proc/{collector}/fdinfo/*", user="root", check=False)
    programs = set(re.findall(r"prog_id:\s+(\d+)", held.stdout))
    assert len(members) > 5 and programs

    cluster.down()
    assert not [pid for pid in members if Path(f"/proc/{pid}/exe").exists()]
    assert not [folder for folder in cgroups if Path(folder).exists()]
    loaded = subprocess.run(["/usr/sbin/bpftool", "prog"], text=True, capture_output=True).stdout
    assert not programs & set(re.findall(r"^(\d+):", loaded, re.MULTILINE))
    assert str(cluster.state) not in Path("/proc/mounts").read_text()
    assert "no sandbox is up" in cluster.run("true", check=False).stderr
