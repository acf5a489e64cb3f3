#!/usr/bin/python3
"""What --dcprof adds to the start and the end of a step on one node, and the memory that it holds.

A task prints the time at which it runs. Before that is the start, and after it the end, which with
the flag includes the summary. Plain and profiled steps alternate, and the medians are compared.
"""
import re
import statistics
import tempfile

from harness import Cluster, wait_until

ROUNDS = 9
PROGRAMS = ("starter", "dcprofd", "dcprof-collector", "dcprof-reporter", "dcprof-relay")
TIMED_STEP = 'echo $EPOCHREALTIME; srun "$@" date +%s.%N; echo $EPOCHREALTIME'


def delays(cluster, *options):
    before, task, after = map(float, cluster.run("bash", "-c", TIMED_STEP, "-", "-wn1", *options
                                                 ).stdout.split())
    return task - before, after - task


def added_ms(cluster, prepare):
    plain, profiled = [], []
    for _ in range(ROUNDS):
        prepare()
        plain.append(delays(cluster))
        profiled.append(delays(cluster, "--dcprof"))
    return [1000 * (statistics.median(ours) - statistics.median(theirs))
            for ours, theirs in zip(zip(*profiled), zip(*plain))]


def pss_mb(cluster, program):
    rollups = [cluster.run("cat", f"/proc/{pid}/smaps_rollup", user="root").stdout
               for pid in cluster.pids(program, "n1")]
    return sum(int(re.search(r"Pss: +(\d+)", text)[1]) for text in rollups) / 1000


def hold(cluster, *options):
    """A running profiled step, which keeps dcprofd up."""
    (cluster.work / "held").unlink(missing_ok=True)
    job = cluster.start_srun(*options, "sh", "-c", "touch held; exec sleep 1000", dcprof="quiet")
    wait_until((cluster.work / "held").exists)
    return job


def measure(cluster):
    def no_daemon():
        wait_until(lambda: not cluster.pids("dcprofd", "n1"))

    cold_start, cold_end = added_ms(cluster, no_daemon)
    holder = hold(cluster, "-wn1")
    warm_start, warm_end = added_ms(cluster, lambda: None)
    print(f"{'added to plain srun':<24}{'ms':>6}  target")
    for name, value, target in [("start, cold", cold_start, 300), ("start, warm", warm_start, 20),
                                ("end, cold", cold_end, 1000), ("end, warm", warm_end, 1000)]:
        print(f"{name:<24}{value:>6.0f}  {target}")
    cluster.run("scancel", holder.id)

    # A second node, for the relay. The two share the runtime's pages, but not their images'.
    hold(cluster, "-N2")
    wait_until(lambda: cluster.pids("dcprof-relay", "n1"))
    cluster.srun("-N2", "true")
    memory = {program: pss_mb(cluster, program) for program in PROGRAMS}
    print(f"\n{'PSS in a two-node step':<24}{'MB':>6}  target")
    for program, megabytes in memory.items():
        print(f"{program:<24}{megabytes:>6.1f}")
    print(f"{'all':<24}{sum(memory.values()):>6.1f}  64")


with tempfile.TemporaryDirectory() as folder:
    sandbox = Cluster(folder).up(nodes=2, settings={"collector.linger_s": 0.1})
    try:
        measure(sandbox)
    finally:
        sandbox.down()
