"""Any of dcprof's programs may die or freeze at any moment of a step, and a node may be cut off.

Most of a case is waiting for a deadline, so the cases run side by side, each on a pair of nodes.
"""
import json
import queue
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from gather_support import (WRITTEN_BYTES, HeldStep, as_root, send_signal, spooled,
                            wait_until_gone)
from harness import wait_until

FIRST, SECOND = 0, 1
PAIRS = [(f"n{2 * i + 1}", f"n{2 * i + 2}") for i in range(4)]
ALL_PROGRAMS = ("dcprofd", "dcprof-collector", "dcprof-reporter", "dcprof-relay")


def strike(cluster, nodes, program, victim, signal, moment):
    step = HeldStep(cluster, *nodes)
    if moment != "start":
        step.wait_for_group()
    if moment == "end":
        step.release(nodes[victim])
    send_signal(cluster, nodes[victim], signal, f"dcprof-{program}")
    step.finish()

    if program != "collector":
        step.assert_complete("direct" if moment == "middle" and victim == SECOND else None)
    elif moment == "end" and step.job.profile()["state"] == "complete":
        step.assert_complete()
    else:
        step.assert_partial(nodes[victim])


def freeze_first_node(cluster, nodes):
    step = HeldStep(cluster, *nodes).wait_for_group()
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


def lose_node(cluster, nodes):
    """Its last checkpoint stands, and its next dcprofd says that nothing more will come."""
    step = HeldStep(cluster, *nodes)

    def has_checkpoint():
        report = cluster.run("dcprof", "report", "--json", f"{step.job.id}.0", check=False)
        return report.returncode == 0 and any(
            row["node"] == nodes[FIRST] and (row["write_bytes"] or 0) >= WRITTEN_BYTES
            for row in json.loads(report.stdout)["nodes"])

    wait_until(has_checkpoint, "a checkpoint")
    send_signal(cluster, nodes[FIRST], "KILL", "dcprofd")
    step.finish()
    wait_until_gone(cluster, nodes)
    HeldStep(cluster, nodes[FIRST]).finish().assert_complete("local")
    assert step.assert_partial(nodes[FIRST])[nodes[FIRST]] // WRITTEN_BYTES == 1


CASES = {case.__name__: case for case in (freeze_first_node, partition, lose_node)}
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
        "reporter.join_timeout_s": 4, "reporter.ack_timeout_s": 2, "reporter.stall_timeout_s": 2})
    free_pairs = queue.Queue()
    for pair in PAIRS:
        free_pairs.put(pair)

    def run(case):
        nodes = free_pairs.get()
        try:
            case(cluster, nodes)
            for program in ALL_PROGRAMS:
                wait_until_gone(cluster, nodes, program)
            assert not any(spooled(cluster, node) for node in nodes)
        finally:
            free_pairs.put(nodes)

    chosen = [item.callspec.id for item in request.session.items if item.path == request.path]
    with ThreadPoolExecutor(len(PAIRS)) as pool:
        futures = {name: pool.submit(run, CASES[name]) for name in chosen}
    assert cluster.run("sinfo", "--noheader", "--list-reasons").stdout == ""
    return futures


@pytest.mark.parametrize("name", CASES)
def test_fault(outcomes, name):
    outcomes[name].result()
