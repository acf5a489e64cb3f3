#!/usr/bin/python3
"""Nanoseconds that the io and syscalls layers add to a call, beside other tracers.
Usage: syscall_cost.py [TURNS]

Each figure is the best of many short runs, and the tracers take turns, so that other load on the
machine does not favour one; the spread is over the turns. Any other syscall tracer on the machine
hides part of the cost."""
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from collector_client import IO_AND_SYSCALLS, Collector, Step, start
from harness import WORKLOADS
from spread import spread
from tracers import Darshan, Strace, Syscount

TURNS = int(sys.argv[1]) if len(sys.argv) > 1 else 31
CALLS = ["getppid", "write 1 B", "read 1 B", "write 4 KiB"]
FLOOR = "two empty BPF programs"
ONE_STEP, MANY_STEPS = "dcprof, traced, 1 step", "dcprof, traced, 16 steps"


def parse(output):
    return [float(word) for word in output.split()]


def run(*command):
    return parse(subprocess.check_output([*map(str, command)]))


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


def under_peer(peer, work):
    with tempfile.TemporaryDirectory() as folder, peer.active(Path(folder)):
        return run(*peer.prefix, *peer.rank_prefix, *work)


def measure(collector, file):
    """For each tracer, the times of each turn."""
    def work(rounds=200):
        return [WORKLOADS / "call_costs", file, rounds]

    tracers = {
        "untraced": lambda: run(*work()),
        FLOOR: lambda: run(WORKLOADS / "empty_hooks", *work()),
        "two that only read the clock": lambda: run(WORKLOADS / "empty_hooks", "--timed", *work()),
        "dcprof, bystander of 1 step": lambda: under_dcprof(collector, work(), 1, False),
        "dcprof, bystander of 16 steps": lambda: under_dcprof(collector, work(), 16, False),
        ONE_STEP: lambda: under_dcprof(collector, work(), 1, True),
        MANY_STEPS: lambda: under_dcprof(collector, work(), 16, True),
    }
    for peer, rounds in [(Darshan(), 200), (Syscount(), 200), (Strace(), 3)]:
        if peer.absence:
            print(f"{peer.name} is skipped: {peer.absence}")
        else:
            tracers[peer.name] = lambda peer=peer, rounds=rounds: under_peer(peer, work(rounds))
    turns = [{name: tracer() for name, tracer in tracers.items()} for _ in range(TURNS)]
    return {name: [turn[name] for turn in turns] for name in tracers}


def show(turns):
    def best(name):
        return [min(times) for times in zip(*turns[name])]

    def one_byte(times):
        return (times[1] + times[2] - bare[1] - bare[2]) / 2

    bare = best("untraced")
    print(f"{'ns a call':30}" + "".join(f"{call:>12}" for call in CALLS) +
          f"{'1 B, over empty':>17}{'1 B, by turn':>25}")
    print(f"{'untraced':30}" + "".join(f"{time:12.0f}" for time in bare))
    for name in list(turns)[1:]:
        added = "".join(f"{time - base:+12.0f}" for time, base in zip(best(name), bare))
        print(f"{name:30}{added}{one_byte(best(name)) / one_byte(best(FLOOR)):16.2f}x"
              f"{spread([*map(one_byte, turns[name])]):>25}")
    print(f"16 steps against 1: {one_byte(best(MANY_STEPS)) / one_byte(best(ONE_STEP)):.2f}x. "
          "The targets are 1.1x for that, and 1.5x over empty programs.")


if __name__ == "__main__":
    assert os.geteuid() == 0, "this needs root"
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        running = Collector(Path(scratch))
        try:
            show(measure(running, Path(scratch) / "file"))
        finally:
            running.close()
