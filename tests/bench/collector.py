#!/usr/bin/python3
"""What the process and net layers cost: start-up, idling, and a fork or a connection."""
import os
import subprocess
import tempfile
import time
from pathlib import Path

from collector_client import Collector, Step, finish, start
from local_run import environment
from node_usage import bpf_mb, cpu_ns, pss_mb

IDLE_S = 20
ROUNDS = 5
WORK = [("a fork and exit", 2000, ["fork_flood", 2000, 1, 1]),
        ("a loopback connection", 5000, ["tcp_prefork", "127.0.0.1", 1, 5000, 100, "close"])]


def timed(action):
    began = time.perf_counter()
    result = action()
    return time.perf_counter() - began, result


def memory_mb(collector):
    pid = collector.process.pid
    return f"{pss_mb(pid):.1f} MB + {bpf_mb(pid):.1f} MB of BPF"


def row(name, value):
    print(f"{name:44}{value}")


def compare(collector, name, count, command):
    plain, profiled = [], []
    for _ in range(ROUNDS):
        plain.append(timed(lambda: subprocess.run([*map(str, command)], env=environment()))[0])
        step = Step(collector, 3)
        task = step.add_task(*command)
        profiled.append(timed(lambda: finish(start(task)))[0])
        assert step.end()["quality"]["lost_events"] == 0
    row(name, f"{min(plain) / count * 1e6:.0f} us as a bystander, "
              f"{min(profiled) / count * 1e6:.0f} us profiled")


def measure(collector):
    cold_s, first = timed(lambda: Step(collector, 1))
    row("first step begins", f"{cold_s * 1e3:.1f} ms")
    first.end()
    warm_s, step = timed(lambda: Step(collector, 2, interval_s=5))
    row("later step begins", f"{warm_s * 1e3:.1f} ms")

    task = start(step.add_task("tcp_prefork", "127.0.0.1", 8, 2, 100, "hold"))
    task.stdout.readline()
    step.next_part("pulse")
    before_ns = cpu_ns(collector.process.pid)
    time.sleep(IDLE_S)
    row("CPU, 10 processes and 144 sockets idle",
        f"{(cpu_ns(collector.process.pid) - before_ns) / 1e9 / IDLE_S:.3%} of a core")
    row("memory then", memory_mb(collector))
    finish(task)
    row("final part", f"{timed(step.end)[0] * 1e3:.1f} ms")

    for work in WORK:
        compare(collector, *work)
    row("peak RSS", f"{int(collector.status('VmHWM')) / 1e3:.1f} MB")


if __name__ == "__main__":
    assert os.geteuid() == 0, "this needs root"
    with tempfile.TemporaryDirectory() as scratch:
        running = Collector(Path(scratch))
        try:
            measure(running)
        finally:
            running.close()
