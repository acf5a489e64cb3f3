#!/usr/bin/python3
"""What --dcprof adds before a step's tasks start on one node, and after they end on four.
Usage: startup.py [ROUNDS]

Each task prints the time as its last act. Plain and profiled steps take turns."""
import statistics
import subprocess
import sys
import tempfile
import time

from harness import BIN, ROOT, Cluster, wait_until
from local_run import environment
from spread import spread

TIMED_STEP = 'echo $EPOCHREALTIME; srun "$@"; echo $EPOCHREALTIME'
ON_ONE_NODE = ["-wn1", "date", "+%s.%N"]
# Long enough for the nodes to have found each other.
ON_FOUR_NODES = ["-N4", "sh", "-c", "sleep 0.7; exec date +%s.%N"]


def times_s(cluster, *arguments):
    return [*map(float, cluster.run("bash", "-c", TIMED_STEP, "-", *arguments).stdout.split())]


def start_ms(cluster, *flags):
    before, task, _ = times_s(cluster, *flags, *ON_ONE_NODE)
    return 1000 * (task - before)


def end_ms(cluster, *flags):
    _, *tasks, after = times_s(cluster, *flags, *ON_FOUR_NODES)
    return 1000 * (after - max(tasks))


def compare(name, target, rounds, delay_ms, flag, prepare=lambda: None):
    plain, profiled = [], []
    for _ in range(rounds):
        prepare()
        plain.append(delay_ms())
        profiled.append(delay_ms(flag))
    print(f"{name:30}{spread(plain):>22}{spread(profiled):>22}"
          f"{statistics.median(profiled) - statistics.median(plain):8.0f}{target:8}", flush=True)


def first_output_ms(*command):
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as process:
        assert process.stdout.readline()
        return 1000 * (time.monotonic() - start)


def show_parts_of_cold_start(rounds):
    """Each alone and without Slurm; in a cold start, one follows the other."""
    runtime = subprocess.run([ROOT / "container/find-runtime"], capture_output=True, text=True)
    parts = {"  loading the BPF programs": [BIN / "dcprof", "run", "-o", "/dev/null", "--", "echo"]}
    if runtime.returncode == 0:
        parts["  an empty container"] = [
            runtime.stdout.strip(), "--silent", "exec", "--no-privs", "--contain", "--no-home",
            "--cleanenv", "--pwd", "/", BIN.parent / "lib/dcprof.sif", "/usr/lib/dcprof/dcprofd",
            "--help"]
    for name, command in parts.items():
        print(f"{name:52}{spread([first_output_ms(*command) for _ in range(rounds)]):>22}")


def hold(cluster, *options):
    """A running profiled step, which keeps dcprofd up."""
    (cluster.work / "held").unlink(missing_ok=True)
    cluster.start_srun(*options, "sh", "-c", "touch held; exec sleep 1000", dcprof="quiet")
    wait_until((cluster.work / "held").exists)


def measure(cluster, rounds):
    def starting(*flags):
        return start_ms(cluster, *flags)

    def ending(*flags):
        return end_ms(cluster, *flags)

    def no_daemon():
        wait_until(lambda: not cluster.pids("dcprofd", "n1"))

    print(f"{'ms':30}{'plain srun':>22}{'with --dcprof':>22}{'added':>8}{'target':>8}")
    compare("start, cold", 250, rounds, starting, "--dcprof", no_daemon)
    no_daemon()
    show_parts_of_cold_start(rounds)
    hold(cluster, "-wn1")
    compare("start, warm", 10, 3 * rounds, starting, "--dcprof")
    hold(cluster, "-N4")
    compare("end on 4 nodes, with a summary", 500, rounds, ending, "--dcprof")
    compare("end on 4 nodes, quiet", 0, rounds, ending, "--dcprof=quiet")


def main(rounds=15):
    with tempfile.TemporaryDirectory() as state:
        cluster = Cluster(state).up(nodes=4, settings={"collector.linger_s": 0.1})
        try:
            measure(cluster, int(rounds))
        finally:
            cluster.down()


if __name__ == "__main__":
    main(*sys.argv[1:])
