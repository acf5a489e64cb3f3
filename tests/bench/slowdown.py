#!/usr/bin/python3
"""How much slower applications and worst cases run under dcprof, and under its peers.
Usage: slowdown.py [SECONDS [TURNS [WORD...]]]; the words choose applications by name.

The first table is of short runs, in turns. The second is of long ones within the default budget.
Whole runs differ by more than dcprof costs, so it has two finer figures. `in run` compares the laps
of one run with and without the syscall hooks. `derived` is each event's cost times its count.
`its ratio` is the report's figure over the first of those two that there is. HPCC's short runs are
of a smaller problem than its long one."""
import contextlib
import os
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from applications import Hpcc, Lammps, RestartedHpcc, Storm
from harness import WORKLOADS
from local_run import environment
from node_usage import bpf_programs, bpf_statistics, cpu_ns, interrupts_of, program_ids
from tracers import Darshan, Dcprof, Strace, Syscount, Tcplife, Tracer

TURN_S = 1
STRACE_PATIENCE_S = 20
CALLS_A_LAP = 10000
UNTRACED, BUDGETED = Tracer(), Dcprof("all layers")
EXACT, FREE = Dcprof("exact", "--exact"), Dcprof("net,time,node", "--layers", "net,time,node")
TRACERS = [EXACT, FREE, Darshan(), Syscount(), Tcplife(), Strace()]
WRITES, PING_PONG = Storm("write"), Storm("pingpong")
# Each with its target in percent.
APPLICATIONS = [
    (Lammps("shared memory"), 0.3), (Hpcc("shared memory"), 0.3),
    (Lammps("TCP"), 1.5), (Hpcc("TCP"), 1.5),
    (Storm("getppid"), 1.5), (WRITES, 1.5), (PING_PONG, 1.5), (RestartedHpcc("shared memory"), ""),
    *((Storm(kind, is_bystander=True), 1.5) for kind in Storm.TITLES),
]
WATCH_S = 10
FREE_TARGET = 0.1
# sh -c HOLD sh COMMAND...: keeps the tracer waiting before and after the command.
HOLD = 'echo; read go; "$@" </dev/null >output || exit; echo; read go'


@dataclass
class Run:
    output: str
    seconds: float
    profile: dict
    collector_percent: float  # of each rank's time, as if it all fell on the ranks
    kernel_percent: float  # likewise
    watch_percent: float  # the part of that which watches for file I/O
    result_bytes: int


@dataclass
class Costs:
    call_s: float
    interrupt_ns: float
    watch_percent: float  # of a busy CPU, while the syscall hooks are away


def collector_ns(parent, interrupt_ns):
    """The CPU time so far of the collector of `dcprof run`; and, while the kernel keeps statistics,
    that of its BPF programs with their timers, and of the watch for file I/O alone."""
    pid = subprocess.check_output(["pgrep", "-P", str(parent), "dcprof-collect"], text=True).strip()
    used = {program["prog_id"]: int(program["run_time_ns"]) + interrupts_of(program) * interrupt_ns
            for program in bpf_programs(pid)}
    watch_ns = sum(used.get(each, 0) for each in program_ids("io_sample_hints"))
    return cpu_ns(pid), sum(used.values()), watch_ns


def run(application, tracer, seconds, interrupt_ns=None):
    """With interrupt_ns, it also measures what the collector takes."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        folder = Path(scratch)
        stack.enter_context(tracer.active(folder))
        command = application.prepare(folder, seconds, tracer.rank_prefix)
        options = {"cwd": folder, "env": environment(), "text": True}
        holder = stack.enter_context(subprocess.Popen(
            [*tracer.prefix, "sh", "-c", HOLD, "sh",
             *(["true"] if application.is_bystander else command)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True, **options))
        assert holder.stdout.readline(), f"{tracer.name} did not start"
        before = collector_ns(holder.pid, interrupt_ns) if interrupt_ns else (0, 0, 0)
        start = time.monotonic()
        print(file=holder.stdin, flush=True)
        if isinstance(tracer, Strace) and not select.select([holder.stdout], [], [],
                                                            STRACE_PATIENCE_S)[0]:
            os.killpg(holder.pid, signal.SIGTERM)
            return None
        assert holder.stdout.readline(), f"{application.name} failed under {tracer.name}"
        output = (subprocess.check_output(command, **options) if application.is_bystander
                  else (folder / "output").read_text())
        elapsed = time.monotonic() - start
        after = collector_ns(holder.pid, interrupt_ns) if interrupt_ns else (0, 0, 0)
        taken = [(end - begin) / 1e7 / elapsed / application.ranks
                 for begin, end in zip(before, after)]
        holder.communicate("\n")
        result = application.result_file and (folder / application.result_file).stat().st_size
        return Run(output, elapsed, tracer.profile(), *taken, result)


def percent(figure):
    return f"{figure:+.{0 if abs(figure) >= 20 else 1}f}"


def with_spread(figures):
    return f"{percent(statistics.median(figures))} ±{(max(figures) - min(figures)) / 2:.1f}"


def print_row(name, *cells):
    print(f"{name:40}" + "".join(f"{cell:>15}" for cell in cells), flush=True)


def take_turns(application, tracers, turns):
    """Prints a row of the first table, and returns each tracer's paces."""
    usable = [each for each in tracers if each.taxes_bystanders or not application.is_bystander]
    paces = {tracer: [] for tracer in [UNTRACED, *usable]}
    reported = []
    for turn in range(turns):
        # The untraced run moves through the turn, and strace is too slow to need a second.
        order = [each for each in paces if turn == 0 or not isinstance(each, Strace)]
        for tracer in order[turn % len(order):] + order[:turn % len(order)]:
            if result := run(application, tracer, TURN_S):
                paces[tracer].append(application.pace(result.output))
            if tracer is EXACT:
                reported.append(result.profile["quality"]["overhead_percent"])
    base = statistics.median(paces[UNTRACED])

    def cell(tracer):
        if tracer not in paces:
            return "none"
        slowdowns = [100 * (pace / base - 1) for pace in paces[tracer]]
        if isinstance(tracer, Strace):
            return percent(slowdowns[0]) if slowdowns else f"over {STRACE_PATIENCE_S} s"
        return with_spread(slowdowns)

    print_row(application.name, *map(cell, [UNTRACED, *tracers]),
              "" if application.is_bystander else f"{statistics.median(reported):.2f}")
    return paces


def whole_run(application, tracer, seconds, **options):
    """A long run, and its slowdown against short untraced ones on either side."""
    def untraced():
        return application.pace(run(application, UNTRACED, 2 * TURN_S).output)

    if not application.paces_compare(seconds):
        return run(application, tracer, seconds, **options), ""
    before, result, after = untraced(), run(application, tracer, seconds, **options), untraced()
    return result, with_spread([100 * (application.pace(result.output) / base - 1)
                                for base in (before, after)])


def measure_free_layers(application, seconds, interrupt_ns):
    """Prints a row, and returns the percent that these layers take within the kernel."""
    with bpf_statistics():
        result, whole = whole_run(application, FREE, seconds, interrupt_ns=interrupt_ns)
    derived = result.collector_percent + result.kernel_percent
    reported = result.profile["quality"]["overhead_percent"]
    print_row(f"  only {FREE.name}", FREE_TARGET, f"{result.seconds:.0f}", whole, "",
              f"{derived:.3f}", f"{reported:.3f}", f"{reported / derived:.2f}")
    return result.kernel_percent


def share_seen(application, result):
    if not application.result_file:
        return ""
    seen = sum(row["write_bytes"] for row in result.profile["files"]
               if (row["path"] or "").endswith(application.result_file))
    return f"{100 * seen / result.result_bytes:.0f}%"


def measure_all_layers(application, target, seconds, costs, kernel_percent):
    """BPF's statistics would slow the syscall hooks, so `kernel_percent` is from another run."""
    result, whole = whole_run(application, BUDGETED, seconds, interrupt_ns=costs.interrupt_ns)
    quality, calls = result.profile["quality"], result.profile["totals"]["syscalls"]
    coverage = quality["syscall_coverage"]
    rest = result.collector_percent + kernel_percent + costs.watch_percent * (1 - coverage)
    in_run = derived = reported = None
    if not application.is_bystander:
        derived = 100 * calls * costs.call_s / application.ranks / result.seconds + rest
        reported = quality["overhead_percent"]
    if isinstance(application, Storm):
        in_run = application.percent_lost_to_hooks(result.output) + rest
    figures = [in_run, derived, reported, reported and reported / (in_run or derived)]
    print_row("  all layers", target, f"{result.seconds:.0f}", whole,
              *("" if each is None else f"{each:.2f}" for each in figures),
              f"{coverage:.3f}", share_seen(application, result))


def measure_costs(write_paces):
    interrupt_ns = float(subprocess.check_output([WORKLOADS / "timer_cost"]))
    with bpf_statistics():
        polling = run(PING_PONG, BUDGETED, WATCH_S, interrupt_ns)
    return Costs((min(write_paces[EXACT]) - min(write_paces[UNTRACED])) / CALLS_A_LAP, interrupt_ns,
                 polling.watch_percent / (1 - polling.profile["quality"]["syscall_coverage"]))


def main(seconds=60, turns=3, *words):
    assert os.geteuid() == 0, "this needs root"
    chosen = [row for row in APPLICATIONS
              if not words or any(word in row[0].name for word in words) or row[0] is WRITES]
    tracers = [tracer for tracer in TRACERS if not tracer.absence]
    for tracer in set(TRACERS) - set(tracers):
        print(f"skipping {tracer.name}: {tracer.absence}")

    print_row("percent slower, ± half the range", *(each.name for each in [UNTRACED, *tracers]),
              "exact reports")
    paces = {each: take_turns(each, tracers, int(turns)) for each, _ in chosen}
    costs = measure_costs(paces[WRITES])

    print(f"\nA traced call costs {costs.call_s * 1e9:.0f} ns, a timer interrupt "
          f"{costs.interrupt_ns:.0f} ns, and the watch for file I/O {costs.watch_percent:.3f}%.")
    print_row("percent slower", "target", "seconds", "whole run", "in run", "derived", "reported",
              "its ratio", "coverage", "file bytes")
    kernel_percents = []
    for application, target in chosen:
        print(application.name)
        # A bystander is charged the most that any job's layers took.
        if not application.is_bystander:
            kernel_percents.append(measure_free_layers(application, seconds, costs.interrupt_ns))
        kernel_percent = max(kernel_percents) if application.is_bystander else kernel_percents[-1]
        measure_all_layers(application, target, seconds, costs, kernel_percent)


if __name__ == "__main__":
    main(*sys.argv[1:])
