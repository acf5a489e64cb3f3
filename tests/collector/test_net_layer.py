"""TCP figures against what the workloads know that they sent."""
import socket

import pytest

from internals import part_limit
from local_run import by_name, profile_of

REQUEST, REPLY = 100_002, 50_001


def check_prefork(profile, workers, connections):
    processes = by_name(profile)
    for w in range(1, workers + 1):
        served = w * connections
        worker = processes[f"worker{w}"]
        assert (worker["accepts"], worker["closes"]) == (served, served)
        assert worker["tcp_rx_bytes"] == served * REQUEST
        assert worker["tcp_tx_bytes"] == served * REPLY
    total = connections * workers * (workers + 1) // 2
    client = processes["client"]
    assert (client["connects"], client["closes"], client["failed_connects"]) == (total, total, 0)
    assert (client["tcp_tx_bytes"], client["tcp_rx_bytes"]) == (total * REQUEST, total * REPLY)
    assert processes["tcp_prefork"]["tcp_events"] == 0
    assert profile["totals"]["lifetime_ns"]["count"] == 2 * total
    assert profile["totals"]["open_connections"] == 0
    assert [link["bytes"] for link in profile["links"]] == [total * (REQUEST + REPLY)]
    assert profile["endpoints"] == []


@pytest.mark.parametrize("ending", ["close", "reset"])
def test_prefork_workers_get_their_own_connections(ending):
    check_prefork(profile_of("tcp_prefork", "127.0.0.1", 3, 2, REQUEST, ending), 3, 2)


@pytest.mark.parametrize("host, shown", [("::1", "[::1]:"), ("::ffff:127.0.0.1", "127.0.0.1:")])
def test_ipv6(host, shown):
    profile = profile_of("sh", "-c", f"ip link set lo up; tcp_prefork {host} 2 1 {REQUEST} close",
                         wrapper=["unshare", "--net"])
    check_prefork(profile, 2, 1)
    assert all(row["local"].startswith(shown) and row["remote"].startswith(shown)
               for row in profile["connections"])
    totals = profile["totals"]
    assert totals["ipv6_events"] == (totals["tcp_events"] if host == "::1" else 0)


def test_churn_keeps_totals_exact_in_bounded_tables():
    profile = profile_of("tcp_prefork", "127.0.0.1", 1, 3000, 10, "close")
    totals = profile["totals"]
    assert (totals["connects"], totals["accepts"], totals["closes"]) == (3000, 3000, 6000)
    assert totals["tcp_tx_bytes"] == totals["tcp_rx_bytes"] == 3000 * 15
    assert len(profile["connections"]) <= part_limit("net", "connections") + 1


def test_data_queued_at_exit_counts_for_an_outside_peer():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        profile = profile_of("tcp_fill", "127.0.0.1", port)
        with server.accept()[0] as peer, peer.makefile("rb") as stream:
            arrived = len(stream.read())
    assert profile["totals"]["tcp_tx_bytes"] == int(profile["stdout"]) == arrived
    assert (profile["totals"]["closes"], profile["totals"]["open_connections"]) == (1, 0)
    [peer] = profile["endpoints"]
    assert (peer["remote"], peer["role"], peer["tx_bytes"]) == (f"127.0.0.1:{port}", "client",
                                                                arrived)
    assert profile["links"] == []


def test_refused_connect():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        profile = profile_of("sh", "-c", f"! tcp_fill 127.0.0.1 {bound.getsockname()[1]}")
    totals = profile["totals"]
    assert (totals["connects"], totals["failed_connects"], totals["closes"]) == (1, 1, 0)
    assert (totals["tcp_tx_bytes"], totals["connect_latency_ns"]["count"]) == (0, 0)
    assert profile["endpoints"][0]["failed_connects"] == 1


@pytest.mark.parametrize("hook", ["input", "output"])
def test_loss_changes_no_byte_count_and_retransmits_match_the_kernel(hook):
    """Only full segments are dropped, so that none is sent again after its socket has closed."""
    profile = profile_of("sh", "-ec", f"""
        ip link set lo up mtu 1500 gso_max_segs 1
        nft 'add table ip t; add chain ip t c {{ type filter hook {hook} priority 0; }};
             add rule ip t c ip length 1500 numgen inc mod 23 == 0 counter drop'
        tcp_prefork 127.0.0.1 1 2 {REQUEST} reset
        nft list ruleset | grep -q 'packets [1-9]'
        grep ^Tcp: /proc/net/snmp""", wrapper=["unshare", "--net"])
    kernel = dict(zip(*map(str.split, profile["stdout"].splitlines())))
    check_prefork(profile, 1, 2)
    assert profile["totals"]["retransmits"] == int(kernel["RetransSegs"])
    assert hook == "output" or profile["totals"]["retransmits"] > 0


def test_without_the_layer_nothing_is_claimed():
    profile = profile_of("tcp_prefork", "127.0.0.1", 1, 1, 10, "close", layers="node")
    assert profile["totals"]["tcp_tx_bytes"] is None
    assert "net" in profile["quality"]["layers_off"]
    assert profile["totals"]["process_count"] == 3
