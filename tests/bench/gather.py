#!/usr/bin/python3
"""The gather's cost: bytes between nodes, delay, idle CPU and memory, and 64 nodes beside 4.

usage: gather.py [NODES [IDLE_SECONDS]]
"""
import json
import statistics
import sys
import tempfile
import time

from harness import Cluster, wait_until

LARGE = int(sys.argv[1]) if len(sys.argv) > 1 else 64
IDLE_S = float(sys.argv[2]) if len(sys.argv) > 2 else 30
ORIGINAL_BYTES = 500_000
PORTS = "{ 6830, 6900-7155 }"
# A connection is five events: the connect, its handshake, the accept and two closes.
CONNECTIONS = """
import socket
server = socket.create_server(("127.0.0.1", 0))
for _ in range(1000):
    with socket.create_connection(server.getsockname()) as client, server.accept()[0] as accepted:
        client.sendall(b"ping")
        accepted.recv(4)
"""


def row(what, value, beside=""):
    print(f"{what:52} {value:>12}  {beside}", flush=True)


def on_first_node(cluster, script):
    return cluster.run("sh", "-ec", script, user="root", node="n1").stdout


def bytes_of_a_step(cluster):
    """All of a group's traffic passes its first node. Headers count, and so does the set-up."""
    on_first_node(cluster, "nft 'add table inet bench; " + "; ".join(
        f"add chain inet bench {hook} {{ type filter hook {hook} priority 0; "
        f"tcp sport {PORTS} counter; tcp dport {PORTS} counter; }}" for hook in ("input", "output")
    ) + "'")
    profile = cluster.srun("-N4", "python3", "-c", CONNECTIONS, dcprof="net").profile()
    wait_until(lambda: not cluster.pids("dcprof-relay", "n1"))
    rules = json.loads(on_first_node(cluster, "nft --json list table inet bench"))["nftables"]
    total = sum(item["rule"]["expr"][-1]["counter"]["bytes"] for item in rules if "rule" in item)
    assert profile["quality"]["gather"] == "mpi"
    assert profile["totals"]["tcp_events"] == 20000
    on_first_node(cluster, "nft delete table inet bench")
    return total


def traffic(cluster, repeats):
    totals = [bytes_of_a_step(cluster) for _ in range(repeats)]
    row("bytes between 4 nodes for 20,000 TCP events", f"{statistics.median(totals):,}",
        f"{min(totals):,} to {max(totals):,}; the original: {ORIGINAL_BYTES:,}")


def delay(cluster, nodes, repeats):
    """From the last task's end until `dcprof report --wait` returns, for a step that is over at
    once, so that the start of MPI is part of it."""
    script = (f"out=$(srun --dcprof=quiet -N{nodes} sh -c 'echo $(date +%s.%N) $SLURM_JOB_ID' |"
              "sort -n | tail -n 1); dcprof report --json --wait 300 -o report.json ${out#* }.0;"
              "echo ${out% *} $(date +%s.%N)")
    delays, outcomes = [], set()
    for _ in range(repeats + 1):
        ended, reported = map(float, cluster.run("sh", "-ec", script, timeout=600).stdout.split())
        profile = json.loads((cluster.work / "report.json").read_text())
        delays.append(reported - ended)
        outcomes.add(f"{profile['state']}, {len(profile['nodes'])} nodes, over "
                     f"{profile['quality']['gather']}")
    row(f"report after the tasks' end, {nodes} nodes, cold", f"{delays[0]:.2f} s",
        "; ".join(sorted(outcomes)))
    row("  with dcprofd up", f"{statistics.median(delays[1:]):.2f} s",
        f"{min(delays[1:]):.2f} to {max(delays[1:]):.2f}")


def idle_cost(cluster):
    programs = ("dcprofd", "dcprof-reporter", "dcprof-relay")
    job = cluster.start_srun("-N4", "sleep", IDLE_S + 10, dcprof="quiet")
    wait_until(lambda: cluster.pids("dcprof-relay", "n1"))
    time.sleep(3)
    pids = [pid for program in programs for pid in cluster.pids(program, "n1")]

    def total(pattern, file):
        paths = " ".join(f"/proc/{pid}/{file}" for pid in pids)
        return float(on_first_node(cluster, f"awk '{pattern} END {{ print sum }}' {paths}"))

    before = total("{ sum += $1 }", "task/*/schedstat")
    time.sleep(IDLE_S)
    used_ns = total("{ sum += $1 }", "task/*/schedstat") - before
    row("first node's dcprofd, reporter and relay: CPU", f"{used_ns / IDLE_S / 1e7:.3f}%",
        "of one core, with a pulse every 5 s")
    row("  memory", f"{total('/^Pss:/ { sum += $2 }', 'smaps_rollup') / 1024:.1f} MB", "PSS")
    job.wait(timeout=IDLE_S + 60)


def with_cluster(nodes, measure):
    patient = {"plugin.start_timeout_s": 120, "reporter.join_timeout_s": 120,
               "reporter.ack_timeout_s": 60}
    with tempfile.TemporaryDirectory() as state:
        cluster = Cluster(state)
        try:
            measure(cluster.up(nodes=nodes, settings=patient))
        finally:
            cluster.down()


with_cluster(4, lambda cluster: (delay(cluster, 4, 9), traffic(cluster, 9), idle_cost(cluster)))
with_cluster(LARGE, lambda cluster: delay(cluster, LARGE, 3))
