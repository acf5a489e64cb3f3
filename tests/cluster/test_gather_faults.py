"""Any of dcprof's programs may die or freeze at any moment of a step, and a node may be cut off.

Most of a case is waiting for a deadline, so the cases run side by side, each on a pair of nodes.
"""
import queue
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from gather_support import (ALL_PROGRAMS, WRITTEN_BYTES, HeldStep, as_root, leaving_nothing, log_of,
                            send_signal, spooled, wait_until_gone)
from harness import wait_until
from staged_faults import hung_mount, hung_process

FIRST, SECOND = 0, 1
PAIRS = [(f"n{2 * i + 1}", f"n{2 * i + 2}") for i in range(4)]
LONGEST_DEADLINE_S = 4


def step_at(cluster, nodes, victim, moment):
    step = HeldStep(cluster, *nodes)
    if moment != "start":
        step.wait_for_group()
    if moment == "end":
        step.release(nodes[victim])
    return step


def strike(cluster, nodes, program, victim, signal, moment):
    step = step_at(cluster, nodes, victim, moment)
    send_signal(cluster, nodes[victim], signal, f"dcprof-{program}")
    step.finish()

    if program != "collector":
        step.assert_complete("direct" if moment == "middle" and victim == SECOND else None)
    elif moment == "end" and step.job.profile()["state"] == "complete":
        step.assert_complete()
    else:
        step.assert_partial(nodes[victim])


def freeze_first_node(cluster, nodes, moment):
    step = step_at(cluster, nodes, FIRST, moment)
    send_signal(cluster, nodes[FIRST], "STOP", *ALL_PROGRAMS)
    try:
        step.finish()
        wait_until_gone(cluster, [nodes[SECOND]])
    finally:
        send_signal(cluster, nodes[FIRST], "CONT", *ALL_PROGRAMS)
    step.assert_complete("direct")


def partition(cluster, nodes):
    step = HeldStep(cluster, *nodes).wait_for_group()
    as_root(cluster, nodes[SECOND], f"ip route add blackhole $(getent ahostsv4 {nodes[FIRST]} |"
                                    "awk 'NR == 1 { print $1 }')")
    try:
        wait_until(lambda: step.went_direct(nodes[SECOND]), "the second node to notice")
    finally:
        as_root(cluster, nodes[SECOND], "ip route flush type blackhole")
    step.finish().assert_complete("direct")


def lose_first_node(cluster, nodes, moment):
    """Its last checkpoint stands, and its next dcprofd says that nothing more will come."""
    step = step_at(cluster, nodes, FIRST, moment)
    if moment == "start":  # any earlier, only the server's silence_s ends the step
        wait_until(lambda: spooled(cluster, nodes[FIRST], "*lost.part"), "the reporter")
    elif moment == "middle":
        step.wait_for_figures(nodes[FIRST])
    send_signal(cluster, nodes[FIRST], "KILL", "dcprofd")
    step.finish()
    wait_until_gone(cluster, nodes)
    HeldStep(cluster, nodes[FIRST]).finish().assert_complete("local")
    if moment == "end" and step.job.profile()["state"] == "complete":
        step.assert_complete()
        return
    written = step.assert_partial(nodes[FIRST])
    assert moment != "middle" or written[nodes[FIRST]] // WRITTEN_BYTES == 1


def finish_far_apart(cluster, nodes, early):
    """No deadline runs while a node waits for nothing, so to outlast them all is like minutes."""
    def lead_s():
        ends = {row["node"]: row["end"] for row in step.so_far()["nodes"]}
        return len(ends) == 2 and ends[nodes[1 - early]] - ends[nodes[early]]

    step = HeldStep(cluster, *nodes).wait_for_group()
    step.release(nodes[early])
    wait_until(lambda: lead_s() > LONGEST_DEADLINE_S, "the other node to outlast every deadline")
    assert step.so_far()["state"] == "running"
    step.finish().assert_complete()


def pulse_rarely(cluster, nodes):
    """Silence is no hang. Checkpoints come at doubling gaps, the fifth of four stall timeouts."""
    step = HeldStep(cluster, nodes[FIRST], dcprof="quiet,net,interval=3600")
    wait_until(lambda: any(row["end"] - row["start"] > 15 for row in step.so_far()["nodes"]),
               "the fifth checkpoint")
    step.finish().assert_complete("local")


def hang_collector(cluster, nodes):
    """It hangs for a while even once killed, as it would on a dead device."""
    node = nodes[FIRST]
    step = HeldStep(cluster, node).wait_for_figures(node)
    with hung_process(cluster, "dcprof-collector", node):
        wait_until(lambda: "dcprof-collector does not die" in log_of(cluster, node), "dcprofd")
        unprofiled = HeldStep(cluster, node).finish()
        assert "the collector stopped" in unprofiled.job.stderr
    assert step.finish().assert_partial(node)[node] // WRITTEN_BYTES == 1
    HeldStep(cluster, node).finish().assert_complete("local")


def hang_file_system(cluster, nodes):
    """dcprofd starts, reports and serves another job beside a task that hangs on a dead mount."""
    def file_wait_s():
        profile = job.profile_so_far()
        return profile and profile["totals"]["time"]["file_io_s"]

    node = nodes[FIRST]
    with hung_mount(cluster, node) as folder:
        job = cluster.start_srun("-w", node, "sh", "-c", f"cat {folder}/data; echo went on",
                                 dcprof="quiet,interval=1")
        wait_until(lambda: (file_wait_s() or 0) > 1, "the wait to show while it lasts")
        HeldStep(cluster, *nodes, dcprof="quiet").finish().assert_complete()
        assert cluster.pids("cat", node)
    assert job.wait().stdout == "went on\n"
    assert job.profile()["state"] == "complete"


CASES = {case.__name__: case
         for case in (pulse_rarely, hang_collector, hang_file_system, partition)}
CASES |= {f"finish_far_apart-{name}": partial(finish_far_apart, early=early)
          for name, early in (("first", FIRST), ("second", SECOND))}
CASES |= {f"{case.__name__}-{moment}": partial(case, moment=moment)
          for case in (freeze_first_node, lose_first_node) for moment in ("start", "middle", "end")}
CASES |= {
    f"{signal}-{program}-{('first', 'second')[victim]}-{moment}":
        partial(strike, program=program, victim=victim, signal=signal, moment=moment)
    for signal in ("KILL", "STOP")
    for program in ("collector", "reporter", "relay")
    for victim, moment in ((FIRST, "start"), (FIRST, "middle"), (SECOND, "middle"), (FIRST, "end"))
}


@pytest.fixture(scope="module")
def outcomes(request, make_module_cluster):
    cluster = make_module_cluster(nodes=2 * len(PAIRS), settings={
        "collector.linger_s": 0.1, "collector.first_checkpoint_s": 0.5,
        "reporter.join_timeout_s": LONGEST_DEADLINE_S, "reporter.ack_timeout_s": 2,
        "reporter.stall_timeout_s": 2})
    free_pairs = queue.Queue()
    for pair in PAIRS:
        free_pairs.put(pair)

    def run(case):
        nodes = free_pairs.get()
        try:
            with leaving_nothing(cluster, nodes):
                case(cluster, nodes)
        finally:
            free_pairs.put(nodes)

    chosen = [item.callspec.id for item in request.session.items if item.path == request.path]
    with ThreadPoolExecutor(len(PAIRS)) as pool:
        futures = {name: pool.submit(run, CASES[name]) for name in chosen}
    return futures


@pytest.mark.parametrize("name", CASES)
def test_fault(outcomes, name):
    outcomes[name].result()
