#!/usr/bin/python3
"""All of dcprof's CPU on one node while a job runs, beside `vmstat 5`, and the time until
`dcprof watch` prints its first line. Usage: node_cost.py [SECONDS]"""
import ctypes
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time

from harness import WORKLOADS, Cluster, wait_until

RATE_HZ = 49
SETTLE_S = 6  # past the start-up and the first interval
PROGRAMS = ["dcprofd", "dcprof-collector", "dcprof-reporter", "dcprof-relay", "starter",
            "squashfuse_ll"]
JOBS = [  # a name, its ranks, and its command without the seconds
    ("MPI ranks", 2, ["--mpi=pmix", "mpi_timed"]),
    ("sleeping ranks", 16, ["sleep"]),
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


def bpf_ns(cluster, collector):
    """Iterators are in this and in the collector's own time: the sum errs high."""
    text = read(cluster, [f"/proc/{collector}/fdinfo/*"])
    return sum(map(int, re.findall(r"^run_time_ns:\s*(\d+)", text, re.M)))


def measure(cluster, ranks, command, seconds, interrupt_ns):
    """Percentages of one core, and the delays of `watch`."""
    job = cluster.start_srun("-n", ranks, *command, seconds + SETTLE_S + 8, dcprof="quiet")
    vmstat = cluster.start("vmstat", 5, seconds // 5 + 3, node="n1")
    collector = wait_until(lambda: cluster.pids("dcprof-collector", "n1"), "the collector")[0]
    time.sleep(SETTLE_S)
    ours = [pid for program in PROGRAMS for pid in cluster.pids(program, "n1")]
    theirs = cluster.pids("vmstat", "n1")

    def counters():
        return (time.monotonic_ns(), process_ns(cluster, ours), bpf_ns(cluster, collector),
                process_ns(cluster, theirs))

    before = counters()
    time.sleep(seconds)
    wall_ns, *used_ns = (after - first for first, after in zip(before, counters()))
    daemons, bpf, peer = (100 * ns / wall_ns for ns in used_ns)
    timers = 100 * interrupt_ns * RATE_HZ * os.cpu_count() / 1e9
    delays = cluster.run("/usr/bin/python3", "-c", TIME_FIRST_LINE, job.id).stdout.split()
    job.wait()
    vmstat.wait()
    return (daemons, bpf, timers, daemons + bpf + timers, 0.1 + 0.02 * ranks, peer), delays


def main(seconds=30):
    interrupt_ns = float(subprocess.check_output([WORKLOADS / "timer_cost"]))
    # The kernel times BPF programs for as long as the descriptor that this returns is open.
    assert ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0) >= 0, "run this as root"
    print(f"percent of one core, all layers; a timer interrupt takes {interrupt_ns:.0f} ns")
    print(f"{'':20}", *(f"{name:>9}" for name in
                        ("daemons", "BPF", "timers", "all", "target", "vmstat 5")))
    delays = []
    with tempfile.TemporaryDirectory() as state:
        cluster = Cluster(state).up(nodes=1)
        try:
            for name, ranks, command in JOBS:
                figures, more = measure(cluster, ranks, command, int(seconds), interrupt_ns)
                delays += map(float, more)
                print(f"{f'{ranks} {name}':20}", *(f"{each:9.3f}" for each in figures), flush=True)
        finally:
            cluster.down()
    print(f"first line of watch: median {statistics.median(delays):.3f} s, "
          f"at most {max(delays):.3f} s; target 0.1 s")


if __name__ == "__main__":
    main(*sys.argv[1:])
