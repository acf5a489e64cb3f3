#!/usr/bin/python3
"""All of dcprof's CPU and memory on one node while a job runs, beside `vmstat 5`, and the time
until `dcprof watch` prints its first line. Usage: node_cost.py [INTERVALS]

The sampling rate falls as a step ages. Here it reaches its steady state within seconds."""
import statistics
import subprocess
import sys
import tempfile
import time

from harness import WORKLOADS, Cluster, wait_until
from node_usage import (bpf_mb, bpf_programs, bpf_statistics, cpu_ns, interrupts_of, processes_on,
                        program_ids, pss_mb)
from spread import spread

INTERVAL_S = 5
SETTLE_S = 7  # past the start-up, the first interval, and the fall of the rate
FURTHER_STEPS = 4
PROGRAMS = [name[:15] for name in ("dcprofd", "dcprof-collector", "dcprof-reporter",
                                   "dcprof-relay", "starter", "squashfuse_ll")]
COLLECTOR = PROGRAMS[1]
STEADY, NEW = {"sampling.full_rate_s": 0.2}, {"sampling.full_rate_s": 1000}
MPI = ["--mpi=pmix", "mpi_timed"]
JOBS = [  # a name, its settings, its layers, its ranks, and its command without the seconds
    ("2 MPI ranks, net,time,node", STEADY, "net,time,node,", 2, MPI),
    ("2 MPI ranks, all layers", STEADY, "", 2, MPI),
    ("the same in its first 20 s", NEW, "", 2, MPI),
    ("2 MPI ranks polling over TCP", STEADY, "", 2,
     ["--mpi=pmix", "env", "OMPI_MCA_btl=self,tcp", "mpi_timed"]),
    ("16 sleeping ranks, all layers", STEADY, "", 16, ["sleep"]),
]
TIME_FIRST_LINE = """
import subprocess, sys, time
for _ in range(5):
    start = time.monotonic()
    with subprocess.Popen(["dcprof", "watch", "--json", "--count", "1", sys.argv[1]],
                          stdout=subprocess.PIPE) as watch:
        assert watch.stdout.readline()
        print(1000 * (time.monotonic() - start))
"""


def used_ns(processes, syscall_hooks, interrupt_ns):
    programs = bpf_programs(processes[COLLECTOR][0])
    return {
        "wall": time.monotonic_ns(),
        "collector": cpu_ns(processes[COLLECTOR][0]),
        "other daemons": sum(cpu_ns(pid) for name in PROGRAMS if name != COLLECTOR
                             for pid in processes.get(name, [])),
        "syscall hooks": sum(int(each["run_time_ns"]) for each in programs
                             if each["prog_id"] in syscall_hooks),
        "other BPF": sum(int(each["run_time_ns"]) for each in programs
                         if each["prog_id"] not in syscall_hooks),
        "interrupts": sum(map(interrupts_of, programs)) * interrupt_ns,
        "vmstat": cpu_ns(max(processes["vmstat"])),
    }


def percent_by_interval(processes, interrupt_ns, intervals):
    syscall_hooks = program_ids("io_enter", "io_exit")
    readings = [used_ns(processes, syscall_hooks, interrupt_ns)]
    for _ in range(intervals):
        time.sleep(INTERVAL_S)
        readings.append(used_ns(processes, syscall_hooks, interrupt_ns))
    return {name: [100 * (after[name] - before[name]) / (after["wall"] - before["wall"])
                   for before, after in zip(readings, readings[1:])]
            for name in readings[0] if name != "wall"}


def show_cpu(cluster, intervals):
    interrupt_ns = float(subprocess.check_output([WORKLOADS / "timer_cost"]))
    print("percent of one core; `calls` is the syscall hooks, and `BPF` the other programs; "
          f"a timer interrupt takes {interrupt_ns:.0f} ns\n{'':30}"
          f"{'collector':>10}{'others':>8}{'calls':>8}{'BPF':>8}{'timers':>8}"
          f"{'all':>25}{'target':>8}"
          f"{'vmstat 5':>25}")
    delays = []
    for name, settings, layers, ranks, command in JOBS:
        with cluster.configured(settings):
            job = cluster.start_srun("-wn1", "-n", ranks, *command, 1000, dcprof=f"{layers}quiet")
            wait_until(lambda: cluster.pids(COLLECTOR, "n1"), "the collector")
            time.sleep(SETTLE_S)
        used = percent_by_interval(processes_on(cluster, "n1"), interrupt_ns, intervals)
        delays += cluster.run("/usr/bin/python3", "-c", TIME_FIRST_LINE, job.id).stdout.split()
        cluster.run("scancel", job.id)
        job.wait(check=False)
        wait_until(lambda: not cluster.pids("dcprofd", "n1"), "dcprofd to leave")

        peer, ours = used.pop("vmstat"), [sum(parts) for parts in zip(*used.values())]
        print(f"{name:32}" + "".join(f"{statistics.mean(part):8.3f}" for part in used.values()) +
              f"{spread(ours, 3):>25}{0.1 + 0.02 * ranks:8.2f}{spread(peer, 3):>25}", flush=True)
    print(f"first line of watch: {spread([*map(float, delays)])} ms; target 100")


def memory_mb(cluster):
    processes = processes_on(cluster, "n1")
    used = {name: sum(map(pss_mb, processes[name])) for name in PROGRAMS if name in processes}
    used["kernel"] = bpf_mb(processes[COLLECTOR][0])
    return {**used, "all": sum(used.values())}


def hold_steps(cluster, count, nodes):
    """Returns once each has run for an interval."""
    jobs = [cluster.start_srun("-N", nodes, "-wn1", "sleep", 1000, dcprof="quiet")
            for _ in range(count)]
    for job in jobs:
        job.wait_for_state("RUNNING")
    time.sleep(INTERVAL_S + 1)
    return memory_mb(cluster)


def show_memory(cluster):
    """A step on two nodes has a relay. The nodes share the runtime's pages, but not an image's."""
    first = hold_steps(cluster, 1, nodes=2)
    local = hold_steps(cluster, FURTHER_STEPS, nodes=1)
    wide = hold_steps(cluster, FURTHER_STEPS, nodes=2)
    print(f"\n{'MB: PSS, and BPF in the kernel':30}" + "".join(f"{name:>16}" for name in first) +
          "  target")
    for name, after, before, count, target in [
            ("a step on two nodes", first, {}, 1, 64),
            ("each further one on one node", local, first, FURTHER_STEPS, 5),
            ("each further one on two", wide, local, FURTHER_STEPS, 5)]:
        print(f"{name:30}" + "".join(f"{(after[part] - before.get(part, 0)) / count:16.1f}"
                                     for part in first) + f"{target:8}")
    print(f"{'vmstat 5':30}{pss_mb(processes_on(cluster, 'n1')['vmstat'][0]):{16 * len(first)}.1f}")


def main(intervals=3):
    with bpf_statistics(), tempfile.TemporaryDirectory() as state:
        cluster = Cluster(state).up(nodes=2, settings={"collector.linger_s": 0.1})
        try:
            cluster.start("sh", "-c", "exec vmstat 5 >/dev/null", node="n1")
            show_cpu(cluster, int(intervals))
            show_memory(cluster)
        finally:
            cluster.down()


if __name__ == "__main__":
    main(*sys.argv[1:])
