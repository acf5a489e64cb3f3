"""BCC logs: a recording of libbpf's tcplife, and all five tools in their print formats."""

import pytest

from harness import ROOT
from imported import load

FIXTURES = ROOT / "tests" / "fixtures" / "import" / "bcc"
LOGS = sorted(FIXTURES.glob("printed-*"))


def columns(rows, *names):
    return {tuple(row[name] for name in names) for row in rows}


def test_recorded_tcplife(dcprof):
    profile = load(dcprof, FIXTURES / "tcplife-libbpf-T-w.txt")
    totals = profile["totals"]
    assert (totals["closes"], totals["ipv6_events"], totals["connects"]) == (2, 1, None)
    assert (totals["tcp_tx_bytes"], totals["tcp_rx_bytes"]) == (2 * 1024, 10240 + 3072)
    assert columns(profile["connections"], "local") == {("127.0.0.1:47001",), ("[::1]:47001",)}


@pytest.mark.parametrize("logs", [LOGS, LOGS[::-1]], ids=["forwards", "backwards"])
def test_five_logs_describe_the_same_processes_and_connections(dcprof, logs):
    profile = load(dcprof, "--node", "n1", *logs)
    assert columns(profile["processes"], "pid", "comm", "connects", "accepts", "retransmits",
                   "tcp_tx_bytes", "tcp_events") == {
        (4100, "solver-with-io", 2, 0, 1, 300 * 1024, 7),
        (4200, "io 4 6", 1, 0, 0, 4 * 1024, 3),
        (4300, "server", 0, 1, 0, 8 * 1024, 2),
        (0, None, 0, 0, 1, 0, 1)}
    assert columns(profile["endpoints"], "remote", "role", "connections", "rx_bytes") == {
        ("10.1.0.2:1024", "client", 2, 3 * 1024),
        ("[fd00::2]:2049", "client", 1, 4000 * 1024),
        ("10.1.0.9", "server", 1, 16 * 1024)}
    assert profile["totals"]["connect_latency_ns"]["sum"] == 13_000_000
    assert profile["job"]["end"] - profile["job"]["start"] == 5
    assert (profile["quality"]["lost_events"], profile["quality"]["skipped_lines"]) == (7, 0)


def test_two_nodes_logs_pair_into_links(dcprof, tmp_path):
    header = "PID COMM LADDR LPORT RADDR RPORT TX_KB RX_KB MS\n"
    (tmp_path / "a").write_text(header + "7 app 10.0.0.1 40000 10.0.0.2 1024 5 2 1.00\n")
    (tmp_path / "b").write_text(header + "7 app 10.0.0.2 1024 10.0.0.1 40000 2 5 1.00\n")
    for words in "--node n1 a --node n2 b", "a --node n1 b --node n2":
        profile = load(dcprof, *words.split(), cwd=tmp_path)
        assert columns(profile["links"], "from_node", "to_node", "bytes") == {
            ("n1", "n2", 5120), ("n2", "n1", 2048)}
        assert columns(profile["processes"], "node", "pid") == {("n1", 7), ("n2", 7)}


def test_totals_from_count_mode(dcprof):
    log = ("Tracing retransmits ... Hit Ctrl-C to end\n^C\n"
           "LADDR:LPORT               RADDR:RPORT               RETRANSMITS\n"
           "[10.0.0.1]#40000     <-> [10.0.0.2]#22                70\n"
           "[fd00::1]#40001      <-> [fd00::2]#22                  5\n")
    profile = load(dcprof, "-", input=log)
    assert columns(profile["endpoints"], "remote", "retransmits") == {
        ("10.0.0.2:22", 70), ("[fd00::2]:22", 5)}
    assert profile["processes"] == []


@pytest.mark.parametrize("uid, pid", [(100000, 42), (1234567890, 123456), (262563, 4000000)])
def test_a_long_uid_touches_the_pid(dcprof, uid, pid):
    layout = "%-6s%-6s %-16s %-2s %-16s %-16s %-5s\n"
    log = (layout % ("UID", "PID", "COMM", "IP", "SADDR", "DADDR", "DPORT") +
           layout % (uid, pid, "7", 4, "10.0.0.1", "10.0.0.2", 80))
    assert columns(load(dcprof, "-", input=log)["processes"], "pid", "comm") == {(pid, "7")}


def test_every_cut_of_the_last_line_is_skipped_or_right(dcprof):
    *whole, last = (FIXTURES / "printed-tcpconnlat-L.txt").read_text().splitlines(True)
    for length in range(1, len(last)):
        profile = load(dcprof, "-", input="".join(whole) + last[:length])
        assert (profile["totals"]["connect_latency_ns"]["sum"],
                profile["quality"]["skipped_lines"]) == (
            (13_000_000, 0) if length == len(last) - 1 else (1_000_000, 1))
