#!/usr/bin/python3
"""Nanoseconds that the io and syscalls layers add to a call, beside other tracers.

Each figure is the best of many short runs, and the tracers take turns, so that other load on the
machine does not favour one. Any other syscall tracer on the machine hides part of the cost."""
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from collector_client import Collector, Step, start
from harness import wait_until
from local_run import environment

TURNS = int(sys.argv[1]) if len(sys.argv) > 1 else 9
CALLS = ["getppid", "write 1 B", "read 1 B", "write 4 KiB"]
IO_AND_SYSCALLS = 8 | 16
FLOOR = "two empty BPF programs"


def parse(output):
    return [float(word) for word in output.split()]


def run(*command):
    return parse(subprocess.check_output([*map(str, command)], env=environment()))


def under_dcprof(collector, work, step_count, traced):
    steps = [Step(collector, number + 1, layers=IO_AND_SYSCALLS, exact=True)
             for number in range(step_count)]
    idle = [start(step.add_task("cat")) for step in steps]
    times = parse(start(steps[0].add_task(*work)).communicate()[0]) if traced else run(*work)
    for task in idle:
        task.communicate()
    parts = [step.end() for step in steps]
    assert not traced or parts[0]["totals"]["file_write_bytes"] > 0
    return times


def is_tracing(pid):
    return sum("perf_event" in os.path.realpath(fd) or "bpf_link" in os.path.realpath(fd)
               for fd in Path(f"/proc/{pid}/fd").iterdir()) >= 4


def under_syscount(work):
    """It needs tracefs, which it gets in a mount namespace of its own."""
    task = subprocess.Popen(["sh", "-c", 'read go; exec "$@"', "sh", *map(str, work)],
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment())
    tracer = subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", "mount -t tracefs none /sys/kernel/tracing; "
         f"exec syscount -L -p {task.pid}"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: is_tracing(tracer.pid), "syscount to attach", timeout=10)
        return parse(task.communicate(b"\n")[0])
    finally:
        task.kill()
        tracer.send_signal(signal.SIGINT)
        tracer.wait()


def measure(collector, file):
    work = ["call_costs", file, 200]
    tracers = {
        "untraced": lambda: run(*work),
        FLOOR: lambda: run("empty_hooks", *work),
        "dcprof, bystander of 1 step": lambda: under_dcprof(collector, work, 1, False),
        "dcprof, bystander of 16 steps": lambda: under_dcprof(collector, work, 16, False),
        "dcprof, traced, 1 step": lambda: under_dcprof(collector, work, 1, True),
        "dcprof, traced, 16 steps": lambda: under_dcprof(collector, work, 16, True),
    }
    if shutil.which("syscount"):
        tracers["syscount -L"] = lambda: under_syscount(work)
    tracers["strace -f -tt -T"] = lambda: run("strace", "-f", "-tt", "-T", "-o", "/dev/null",
                                              "call_costs", file, 3)
    turns = [{name: tracer() for name, tracer in tracers.items()} for _ in range(TURNS)]
    return {name: [min(times) for times in zip(*(turn[name] for turn in turns))]
            for name in tracers}


def show(best):
    bare = best.pop("untraced")
    added = {name: [time - base for time, base in zip(times, bare)] for name, times in best.items()}
    print(f"{'ns a call':32}" + "".join(f"{call:>13}" for call in CALLS) + "   1 B, over empty")
    print(f"{'untraced':32}" + "".join(f"{time:13.0f}" for time in bare))
    for name, times in added.items():
        print(f"{name:32}" + "".join(f"{time:+13.0f}" for time in times) +
              f"{sum(times[1:3]) / sum(added[FLOOR][1:3]):17.2f}x")


if __name__ == "__main__":
    assert os.geteuid() == 0, "this needs root"
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        running = Collector(Path(scratch))
        try:
            show(measure(running, Path(scratch) / "file"))
        finally:
            running.close()
