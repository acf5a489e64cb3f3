"""Usage, ranks and launches of processes."""
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import WORKLOADS
from internals import part_limit
from local_run import NOBODY, by_name, profile_of

MEBIBYTE = 1 << 20


def test_usage_agrees_with_getrusage():
    """In a PID namespace, where the kernel's own pids are not the ones that people see."""
    profile = profile_of("resource_use", 64, wrapper=["unshare", "--pid", "--fork", "--mount-proc"])
    kernel, totals = json.loads(profile["stdout"]), profile["totals"]
    assert totals["cpu_user_s"] + totals["cpu_system_s"] == pytest.approx(
        kernel["user_s"] + kernel["system_s"], rel=0.2)
    assert totals["cpu_user_s"] == pytest.approx(kernel["user_s"], abs=0.1)
    assert totals["max_rss_bytes"] == pytest.approx(kernel["max_rss_bytes"], rel=0.1)
    assert totals["write_bytes"] == 128 * MEBIBYTE + len(profile["stdout"])
    assert 0 <= totals["read_bytes"] - 128 * MEBIBYTE < 65536  # the dynamic loader reads too

    parent, child = sorted(profile["processes"], key=lambda process: process["start"])
    assert parent["pid"] == child["parent_pid"] == kernel["pid"]
    assert parent["end"] >= child["end"] > child["start"]
    for row in (profile["ranks"][0], profile["nodes"][0]):
        assert (row["process_count"], row["write_bytes"]) == (2, totals["write_bytes"])
    series = {row["metric"]: sum(row["slots"]["values"])
              for row in profile["series"] if row["scope"] == "job"}
    assert series["write_bytes"] == totals["write_bytes"]


def test_forgotten_processes_stay_in_their_rank():
    profile = profile_of("fork_flood", 900, 10, 100)
    assert profile["quality"]["lost_events"] == 0
    assert len(profile["processes"]) <= part_limit("process", "processes") + 1
    for rows in ([profile["totals"]], profile["ranks"], profile["processes"]):
        assert sum(row["write_bytes"] for row in rows) == 900 * 100
        assert sum(row["process_count"] for row in rows) == 901


def written_by_rank(profile):
    """{launch: {rank: bytes}}"""
    launches = {}
    for row in profile["ranks"]:
        launches.setdefault(row["launch"], {})[row["rank"]] = row["write_bytes"]
    return launches


@pytest.mark.parametrize("launcher, variable", [
    ("mpirun.openmpi --oversubscribe", "OMPI_COMM_WORLD_RANK"), ("mpiexec.mpich", "PMI_RANK")])
def test_each_launch_numbers_its_ranks_and_children_stay_in_them(launcher, variable):
    rank = f"""sh -c 'env -i {WORKLOADS}/fork_flood 1 1 $((100 + {variable})); true'"""
    profile = profile_of("sh", "-ec", f"{launcher} -n 2 {rank}; {launcher} -n 3 {rank}")
    launches = written_by_rank(profile)
    assert sorted(launches.values(), key=len) == [{0: 100, 1: 101}, {0: 100, 1: 101, 2: 102}]
    assert sorted(launch["size"] for launch in profile["launches"]) == [2, 3]
    launchers = [process for process in profile["processes"]
                 if process["comm"].startswith(("mpi", "hydra", "prte"))]
    assert len(launchers) >= 2 and all(process["rank"] is None for process in launchers)


def test_only_a_changed_variable_makes_a_rank():
    """The variables of the submitting shell are stale, and the environment is long."""
    profile = profile_of("sh", "-ec", """
        fork_flood 1 1 10
        RANK=junk fork_flood 1 1 1
        for r in 0 1; do
            TORCHELASTIC_RUN_ID=a RANK=$r WORLD_SIZE=8 fork_flood 1 1 $((20 + r))
        done""", env={"LONG": "RANK=9" * 9000, "PMIX_RANK": 5, "RANK": 7,
                      **{f"FILLER{i}": i for i in range(2000)}})
    torch, = written_by_rank(profile).items()
    assert sum(row["write_bytes"] for row in profile["processes"] if row["rank"] is None) == 11
    assert torch[0].startswith("torchrun-") and torch[1] == {0: 20, 1: 21}
    assert max(launch["size"] for launch in profile["launches"]) == 8


def test_a_setuid_child_shows_no_detail():
    """The programs are setuid to another unprivileged user, in a folder that only the job's can
    enter."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        for program, copy in (("tcp_prefork", "secret_net"), ("fork_flood", "secret_io")):
            shutil.copy(WORKLOADS / program, folder / copy)
            os.chown(folder / copy, NOBODY - 1, -1)
            (folder / copy).chmod(0o4755)
        shutil.copy(WORKLOADS / "fork_flood", folder / "plain")
        os.chown(folder, NOBODY, -1)
        profile = profile_of(
            "sh", "-ec",
            "./secret_net 127.0.0.1 1 1 1000 close; ./secret_io 3 1 500; ./plain 1 1 7",
            layers="net,time,io,syscalls", env={"SUDO_UID": NOBODY}, cwd=folder)

    processes, totals = by_name(profile), profile["totals"]
    assert set(processes) == {"sh", "secret_net", "secret_io", "plain"}
    assert (totals["tcp_events"], totals["tcp_tx_bytes"], totals["write_bytes"]) == (0, 0, 7)
    assert totals["process_count"] == 5
    assert processes["secret_net"]["cpu_user_s"] + processes["secret_net"]["cpu_system_s"] > 0
    assert profile["connections"] == []
    assert any("setuid" in spot for spot in profile["quality"]["blind_spots"])


def test_a_kernel_without_btf_leaves_the_node_layer_and_says_so():
    hide_btf = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs none /sys/kernel/btf; "$@"', "-"]
    profile = profile_of("echo", "ran", layers="net,time,node,io,syscalls", wrapper=hide_btf)
    quality = profile["quality"]
    assert (profile["stdout"], quality["layers"]) == ("ran\n", ["node"])
    assert any("has no BTF" in spot for spot in quality["blind_spots"])
    assert any("net layer is off" in spot for spot in quality["blind_spots"])
    assert profile["totals"]["cpu_user_s"] is None and profile["totals"]["tcp_tx_bytes"] is None
    assert profile["nodes"][0]["node_wide"]["elapsed_s"] > 0
