#!/usr/bin/python3
"""All of dcprof's CPU on one node while a job runs, beside `vmstat 5`, and the time until
`dcprof watch` prints its first line. Usage: node_cost.py [SECONDS]"""
import ctypes
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

from harness import WORKLOADS, Cluster, wait_until

BPFTOOL = shutil.which("bpftool") or "/usr/sbin/bpftool"
RATE_HZ = 49
SETTLE_S = 6  # past the start-up and the first interval
PROGRAMS = ["dcprofd", "dcprof-collector", "dcprof-reporter", "dcprof-relay", "starter",
            "squashfuse_ll"]
JOBS = [  # a name, its layers, its ranks, and its command without the seconds
    ("2 MPI ranks, net,time,node", "net,time,node,", 2, ["--mpi=pmix", "mpi_timed"]),
    ("2 MPI ranks, all layers", "", 2, ["--mpi=pmix", "mpi_timed"]),
    ("16 sleeping ranks, all layers", "", 16, ["sleep"]),
]
TIME_FIRST_LINE = """
import subprocess, sys, time
for _ in range(11):
    start = time.monotonic()
    with subprocess.Popen(["dcprof", "watch", "--json", "--count", "1", sys.argv[1]],
                          stdout=subprocess.PIPE) as watch:
        assert watch.stdout.readline()
        print(time.monotonic() - start)
"""


def read(cluster, patterns):
    return cluster.run("sh", "-c", f"cat {' '.join(patterns)}", user="root", node="n1",
                       check=False).stdout


def process_ns(cluster, pids):
    lines = read(cluster, [f"/proc/{pid}/task/*/schedstat" for pid in pids]).splitlines()
    return sum(int(line.split()[0]) for line in lines)


def list_bpf(what):
    return json.loads(subprocess.check_output([BPFTOOL, "--json", what, "show"]))


def bpf_ns(cluster, collector):
    """By program. Iterators are left out: they run in the collector's own time."""
    ids = re.findall(r"^prog_id:\s*(\d+)", read(cluster, [f"/proc/{collector}/fdinfo/*"]), re.M)
    iterators = {link["prog_id"] for link in list_bpf("link") if link["type"] == "iter"}
    return {program["name"]: program.get("run_time_ns", 0) for program in list_bpf("prog")
            if str(program["id"]) in ids and program["id"] not in iterators}


def measure(cluster, layers, ranks, command, seconds):
    """Percentages of one core by daemon and BPF program, and the delays of `watch`."""
    job = cluster.start_srun("-n", ranks, *command, seconds + SETTLE_S + 8,
                             dcprof=f"{layers}quiet")
    vmstat = cluster.start("vmstat", 5, seconds // 5 + 4, node="n1")
    collector = wait_until(lambda: cluster.pids("dcprof-collector", "n1"), "the collector")[0]
    time.sleep(SETTLE_S)
    pids = {program: cluster.pids(program, "n1") for program in [*PROGRAMS, "vmstat"]}

    def counters():
        return {**bpf_ns(cluster, collector),
                **{name: process_ns(cluster, each) for name, each in pids.items() if each}}

    before, start_ns = counters(), time.monotonic_ns()
    time.sleep(seconds)
    after, wall_ns = counters(), time.monotonic_ns() - start_ns
    delays = cluster.run("/usr/bin/python3", "-c", TIME_FIRST_LINE, job.id).stdout.split()
    job.wait()
    vmstat.wait()
    return {name: 100 * (after[name] - before[name]) / wall_ns for name in before}, delays


def print_row(name, ranks, used, timers):
    peer = used.pop("vmstat")
    daemons = sum(used.get(program, 0) for program in PROGRAMS)
    ours = sum(used.values())
    figures = daemons, ours - daemons, timers, ours + timers, 0.1 + 0.02 * ranks, peer
    print(f"{name:30}", *(f"{figure:9.3f}" for figure in figures))
    print("   ", ", ".join(f"{part} {used[part]:.3f}"
                           for part in sorted(used, key=used.get, reverse=True)[:6]), flush=True)


def main(seconds=30):
    interrupt_ns = float(subprocess.check_output([WORKLOADS / "timer_cost"]))
    # The kernel times BPF programs for as long as the descriptor that this returns is open.
    assert ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0) >= 0, "run this as root"
    print(f"percent of one core; a timer interrupt takes {interrupt_ns:.0f} ns")
    print(f"{'':30}", *(f"{name:>9}" for name in
                        ("daemons", "BPF", "timers", "all", "target", "vmstat 5")))
    delays = []
    with tempfile.TemporaryDirectory() as state:
        cluster = Cluster(state).up(nodes=1)
        try:
            for name, layers, ranks, command in JOBS:
                used, more = measure(cluster, layers, ranks, command, int(seconds))
                delays += map(float, more)
                print_row(name, ranks, used, 100 * interrupt_ns * RATE_HZ * os.cpu_count() / 1e9)
        finally:
            cluster.down()
    print(f"first line of watch: median {statistics.median(delays):.3f} s, "
          f"at most {max(delays):.3f} s; target 0.1 s")


if __name__ == "__main__":
    main(*sys.argv[1:])
