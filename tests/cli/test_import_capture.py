"""Captures: a recording against tshark, and built ones against their own arithmetic."""
import json
import random
import struct
import subprocess

import pytest

import packets
from harness import ROOT
from packets import ACK, FIN, RST, SYN, ip_packet

FIXTURES = ROOT / "tests" / "fixtures" / "import" / "capture"
CLIENT, SERVER = ("10.0.0.2", 40000), ("10.0.0.1", 80)


def load(dcprof, capture, *options):
    return json.loads(dcprof("import", "--json", *options, "-", input=capture, text=False).stdout)


def conversation(client=CLIENT, server=SERVER, first=2**32 - 150, start_us=0):
    """300 bytes out, reordered and partly repeated across the wrap, and 3 bytes back."""
    return [(start_us + time_us, ip_packet(*fields)) for time_us, *fields in [
        (0, client, server, first, SYN),
        (400, server, client, 7, SYN | ACK),
        (1000, client, server, first + 1),
        (2000, client, server, first + 1, ACK, 100),
        (2100, client, server, first + 201, ACK, 100),
        (2200, client, server, first + 101, ACK, 100),
        (2300, client, server, first + 51, ACK, 100),
        (3000, server, client, 8, ACK | FIN, 3),
        (5000, client, server, first + 301, ACK | FIN),
    ]]


IPV6 = conversation(("fd00::2", 40000), ("fd00::1", 80))


@pytest.mark.parametrize("capture", [
    pytest.param(packets.pcap(conversation()), id="ethernet"),
    pytest.param(packets.pcap(IPV6, vlans=2), id="vlans-ipv6"),
    pytest.param(packets.pcap(conversation(), packets.COOKED, order=">"), id="cooked-big-endian"),
    pytest.param(packets.pcap(IPV6, packets.COOKED_V2, nanoseconds=True), id="cooked2-ns"),
    pytest.param(packets.pcap(conversation(), packets.RAW, snap=40), id="raw-headers-only"),
    pytest.param(packets.pcapng(IPV6, (packets.ETHERNET, packets.RAW)), id="pcapng-two-links"),
    pytest.param(packets.pcapng(conversation()[:4]) + packets.pcapng(conversation()[4:], order=">"),
                 id="pcapng-two-sections"),
])
def test_every_framing_gives_the_same_connection(dcprof, capture):
    [row] = load(dcprof, capture)["connections"]
    expected = {"tx_bytes": 300, "rx_bytes": 3, "retransmits": 1, "packets": 9, "open": False,
                "connect_latency_ns": 1_000_000, "lifetime_ns": 5_000_000,
                "start": packets.START_S}
    assert {name: row[name] for name in expected} == expected
    assert row["remote"] in ("10.0.0.1:80", "[fd00::1]:80")


@pytest.mark.parametrize("name", ["loopback.pcap", "loopback.pcapng"])
def test_a_recording_agrees_with_tshark(dcprof, name):
    fields = subprocess.run(
        ["tshark", "-r", FIXTURES / name, "-T", "fields", "-e", "tcp.stream", "-e", "tcp.len",
         "-e", "tcp.analysis.initial_rtt"],
        check=True, capture_output=True, text=True).stdout
    frames = [line.split("\t") for line in fields.splitlines()]
    profile = load(dcprof, (FIXTURES / name).read_bytes())
    totals = profile["totals"]
    assert totals["packets"] == len(frames)
    assert totals["connections"] == len({stream for stream, _, _ in frames}) == 3
    assert totals["tcp_tx_bytes"] == sum(int(size) for _, size, _ in frames) == 15360
    assert {row["connect_latency_ns"] for row in profile["connections"]} - {None} == {
        round(float(rtt) * 1e9) for _, size, rtt in frames if size != "0"}
    assert (totals["closes"], totals["failed_connects"], totals["tcp_rx_bytes"]) == (2, 1, None)


def inside_ipv4(protocol, payload):
    return struct.pack("!BBHIBBH8x", 0x45, 0, 20 + len(payload), 0, 64, protocol, 0) + payload


@pytest.mark.parametrize("wrap", [
    lambda packet: inside_ipv4(4, packet),
    lambda packet: inside_ipv4(47, b"\x20\x00\x08\x00key!" + packet),
    lambda packet: inside_ipv4(17, struct.pack("!HH12x", 1, 4789) + packets.frame(packet)),
    lambda packet: packet[:2] + bytes(2) + packet[4:],
], ids=["ipip", "gre", "vxlan", "big-tcp"])
def test_tunnels_and_missing_lengths(dcprof, wrap):
    capture = packets.pcap([(time, wrap(packet)) for time, packet in conversation()], packets.RAW)
    assert [(row["remote"], row["tx_bytes"], row["rx_bytes"])
            for row in load(dcprof, capture)["connections"]] == [("10.0.0.1:80", 300, 3)]


def test_reused_ports_refusals_and_gaps(dcprof):
    other = ("10.0.0.3", 40001)
    profile = load(dcprof, packets.pcapng([
        *conversation(), *conversation(first=5000, start_us=10_000),
        (20_000, ip_packet(other, SERVER, 1, SYN)), (20_001, ip_packet(other, SERVER, 1, SYN)),
        (20_002, ip_packet(SERVER, other, 0, RST | ACK)),
        (30_000, ip_packet(other, CLIENT, 100, ACK, 10)),
        (30_001, ip_packet(other, CLIENT, 500, ACK, 10))], dropped=4))
    expected = {"connections": 4, "connects": 3, "failed_connects": 1, "closes": 2,
                "open_connections": 1, "tcp_tx_bytes": 626}
    assert {name: profile["totals"][name] for name in expected} == expected
    assert profile["quality"]["lost_events"] == 4
    assert any("lacks some segments" in text for text in profile["quality"]["blind_spots"])


def test_the_result_is_the_same_for_any_thread_count(dcprof):
    chance = random.Random(1)
    segments = [(chance.randrange(200), chance.randrange(3000), chance.randrange(1, 60))
                for _ in range(20_000)]
    segments += [(200 + i, 0, 1 + i % 50) for i in range(8_000)]
    chance.shuffle(segments)
    seen, repeated = {}, 0
    for who, start, size in segments:
        new = (1 << size) - 1 << start
        repeated += bool(seen.get(who, 0) & new)
        seen[who] = seen.get(who, 0) | new
    capture = packets.pcap(
        (100 * i, ip_packet((0x0a000100 + who % 251, 1024 + who // 251), SERVER, start - 1500,
                            ACK, size))
        for i, (who, start, size) in enumerate(segments))

    one, *others = (load(dcprof, capture, "--threads", threads) for threads in (1, 2, 5, 64))
    assert all(other == one for other in others)
    assert one["totals"]["connections"] == len(seen)
    assert one["totals"]["retransmits"] == repeated
    assert one["totals"]["tcp_tx_bytes"] == sum(bits.bit_count() for bits in seen.values()) == sum(
        row["tx_bytes"] for row in one["connections"])


def test_rotated_files_are_one_capture(dcprof, tmp_path):
    (tmp_path / "x.pcap").write_bytes(packets.pcap(conversation()[:5]))
    (tmp_path / "x.pcap1").write_bytes(packets.pcap(conversation()[5:]))
    totals = json.loads(dcprof("import", "--json", tmp_path).stdout)["totals"]
    assert (totals["connections"], totals["tcp_tx_bytes"]) == (1, 303)


@pytest.mark.parametrize("build", [packets.pcap, packets.pcapng])
def test_a_cut_capture_is_read_up_to_the_cut(dcprof, build):
    result = dcprof("import", "--json", "-", input=build(conversation())[:-9], text=False)
    profile = json.loads(result.stdout)
    assert b"cut short after packet 8" in result.stderr
    assert profile["totals"]["packets"] == 8
    assert "A capture ends in the middle of a packet." in profile["quality"]["blind_spots"]
