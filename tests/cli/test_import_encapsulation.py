"""Whatever wraps TCP in a capture is either read, as tshark reads it, or counted and named."""
import json
import struct
import subprocess

import pytest

import packets
from packets import ACK, SYN, ip_packet

CLIENT, SERVER = ("10.0.0.2", 40000), ("10.0.0.1", 80)
SEGMENTS = [ip_packet(CLIENT, SERVER, 0, SYN), ip_packet(SERVER, CLIENT, 0, SYN | ACK),
            *(ip_packet(CLIENT, SERVER, 1 + 1000 * i, ACK, 1000) for i in range(6))]
IPV4, BRIDGED = 0x0800, 0x6558


def ethernet(payload, kind=IPV4):
    return b"\2" * 12 + struct.pack("!H", kind) + payload


def ipv4(protocol, payload, fragment=0):
    return struct.pack("!BBHHHBBH8B", 0x45, 0, 20 + len(payload), 77, fragment, 64, protocol, 0,
                       192, 0, 2, 1, 192, 0, 2, 2) + payload


def ipv6(protocol, payload):
    return struct.pack("!IHBB", 6 << 28, len(payload), protocol, 64) + b"\xfd" * 32 + payload


def datagram(port, payload):
    return struct.pack("!HHHH", 50000, port, 8 + len(payload), 0) + payload


def udp(port, payload):
    return ethernet(ipv4(17, datagram(port, payload)))


def gre(kind, payload, sequence=b""):
    return ethernet(ipv4(47, struct.pack("!BxH", 0x10 * bool(sequence), kind) + sequence + payload))


def geneve(payload, kind=BRIDGED, options=b""):
    return udp(6081, struct.pack("!BxHI", len(options) // 4, kind, 5 << 8) + options + payload)


def llc(payload, header=b"\xaa\xaa\3\0\0\0\x08\0"):
    return ethernet(header + payload, len(header + payload))


VXLAN = b"\x08\0\0\0\0\0\5\0"
MPLS = b"\0\6\x41\x40"


def capture(frames, snap=None):
    return packets.pcap_header() + b"".join(
        packets.pcap_record(100 * i, frame, snap=snap) for i, frame in enumerate(frames))


def run(dcprof, frames, *options, snap=None):
    return dcprof("import", *options, "-", input=capture(frames, snap), text=False)


def load(dcprof, frames, **options):
    return json.loads(run(dcprof, frames, "--json", **options).stdout)


READ = {
    "geneve": lambda ip: geneve(ethernet(ip)),
    "geneve-options-ip": lambda ip: geneve(ip, IPV4, b"\1\2\x80\1data"),
    "geneve-in-vxlan": lambda ip: udp(4789, VXLAN + geneve(ethernet(ip))),
    "snap": llc,
    "snap-in-vlan": lambda ip: ethernet(b"\0\7" + llc(ip)[12:], 0x8100),
    "snap-in-geneve": lambda ip: geneve(llc(ip)),
    "llc": lambda ip: llc(ip, b"\6\6\3"),
    "linux-vxlan": lambda ip: udp(8472, VXLAN + ethernet(ip)),
    "vxlan-gpe": lambda ip: udp(4790, b"\x0c\0\0\1\0\0\5\0" + ip),
    "gre-in-udp": lambda ip: udp(4754, b"\0\0\x08\0" + ip),
    "mpls-in-udp": lambda ip: udp(6635, MPLS + ip),
    "mpls-in-ip": lambda ip: ethernet(ipv4(137, MPLS + ip)),
    "etherip": lambda ip: ethernet(ipv4(97, b"\x30\0" + ethernet(ip))),
    "erspan-1": lambda ip: gre(0x88be, ethernet(ip)),
    "erspan-2": lambda ip: gre(0x88be, b"\x10" + bytes(7) + ethernet(ip), bytes(4)),
    "erspan-3": lambda ip: gre(0x22eb, b"\x20" + bytes(11) + ethernet(ip), bytes(4)),
    "mac-in-mac": lambda ip: ethernet(bytes(4) + ethernet(ip), 0x88e7),
    "pppoe": lambda ip: ethernet(struct.pack("!HHHH", 0x1100, 1, len(ip) + 2, 0x21) + ip, 0x8864),
}


@pytest.mark.parametrize("name", READ)
def test_a_known_wrapping_is_read(dcprof, name):
    profile = load(dcprof, map(READ[name], SEGMENTS))
    assert [(row["remote"], row["tx_bytes"]) for row in profile["connections"]] == [
        ("10.0.0.1:80", 6000)]
    assert (profile["quality"]["skipped_packets"], profile["quality"]["blind_spots"]) == (0, [])


def test_tshark_finds_the_same_segments_in_each():
    sizes = subprocess.run(
        ["tshark", "-r", "-", "-d", "udp.port==8472,vxlan", "-T", "fields", "-e", "tcp.len"],
        input=capture(wrap(ip) for wrap in READ.values() for ip in SEGMENTS), check=True,
        capture_output=True).stdout.split()
    assert list(map(int, sizes)) == [0, 0, *[1000] * 6] * len(READ)


def nested(ip, depth):
    return nested(ipv4(4, ip), depth - 1) if depth else ip


@pytest.mark.parametrize("wrap, name", [
    (lambda ip: ethernet(ip, 0x894f), "of EtherType 0x894f"),
    (lambda ip: geneve(ip, 0x1234), "of EtherType 0x1234"),
    (lambda ip: ethernet(ipv4(115, bytes(4) + ip)), "of IP protocol 115"),
    (lambda ip: llc(ip, b"\x70\x70\3"), "of LLC service 0x70"),
    (lambda ip: llc(ip, b"\xaa\xaa\3\0\x80\xc2\0\7"), "of SNAP vendor 0080c2"),
    (lambda ip: ethernet(MPLS + bytes(4) + ethernet(ip), 0x8847), "with something other than IP"),
    (lambda ip: udp(9999, VXLAN + ethernet(ip)), "in a tunnel on UDP port 9999"),
    (lambda ip: udp(2152, bytes(8)), "in a tunnel on UDP port 2152"),
    (lambda ip: ethernet(ipv4(50, ip)), "encrypted"),
    (lambda ip: udp(41641, b"\4\0\0\0" + bytes(60)), "encrypted"),
    (lambda ip: ethernet(nested(ip, 20)), "with over 32 nested headers"),
    (lambda ip: ethernet(b"\x43" + ip[1:]), "with a malformed header"),
    (lambda ip: ethernet(ipv4(6, ip[20:], fragment=0x2000)), "sent as IP fragments"),
    (lambda ip: geneve(ethernet(ipv4(6, ip[20:], fragment=3))), "sent as IP fragments"),
    (lambda ip: ethernet(ipv4(4, ip, fragment=0x2000)), "sent as IP fragments"),
    (lambda ip: ethernet(ipv6(44, b"\x2f\0\0\x40" + bytes(4) + ip), 0x86dd),
     "sent as IP fragments"),
])
def test_anything_else_is_counted_and_named(dcprof, wrap, name):
    result = run(dcprof, map(wrap, SEGMENTS), "--json")
    profile = json.loads(result.stdout)
    assert (profile["totals"]["connections"], profile["quality"]["skipped_packets"]) == (0, 8)
    [sentence] = profile["quality"]["blind_spots"]
    assert f": 8 {name}" in sentence and sentence in result.stderr.decode()


@pytest.mark.parametrize("snap", [10, 30, 38, 46, 60, 80, 97])
def test_a_packet_cut_at_any_depth_is_counted(dcprof, snap):
    quality = load(dcprof, map(READ["geneve"], SEGMENTS), snap=snap)["quality"]
    assert quality["skipped_packets"] == 8 and "8 truncated" in quality["blind_spots"][0]


def in_two_fragments(payload, version):
    if version == 4:
        return [ethernet(ipv4(17, payload[:400], 0x2000)), ethernet(ipv4(17, payload[400:], 50))]
    return [ethernet(ipv6(44, struct.pack("!BxHI", 17, place, 77) + piece), 0x86dd)
            for place, piece in [(1, payload[:400]), (400, payload[400:])]]


@pytest.mark.parametrize("version", [4, 6])
def test_fragments_of_a_tunnel_hide_tcp_and_those_of_plain_udp_do_not(dcprof, version):
    tunnel = in_two_fragments(datagram(4789, VXLAN + ethernet(SEGMENTS[-1])), version)
    assert load(dcprof, tunnel)["quality"]["skipped_packets"] == 2
    quality = load(dcprof, in_two_fragments(datagram(2049, bytes(1000)), version))["quality"]
    assert quality["skipped_packets"] == 0 and quality["blind_spots"][0].endswith(": 2 UDP.")


def test_what_cannot_be_tcp_is_named_without_a_warning(dcprof):
    result = run(dcprof, [*map(ethernet, SEGMENTS), udp(53, bytes(30)), udp(4791, bytes(30)),
                          ethernet(ipv4(1, bytes(8) + SEGMENTS[0])), ethernet(bytes(28), 0x0806),
                          llc(bytes(35), b"\x42\x42\3")], "--json")
    quality = json.loads(result.stdout)["quality"]
    assert (quality["skipped_packets"], result.stderr) == (0, b"")
    assert quality["blind_spots"] == [
        "Packets that are not TCP, and count only as packets: 1 UDP, 1 RDMA (RoCE), 1 ICMP, 1 ARP, "
        "1 of routing and link control."]


def test_counts_add_up_over_files_and_kinds(dcprof, tmp_path):
    for name in "a.pcap", "b.pcap":
        (tmp_path / name).write_bytes(capture(ethernet(bytes(50), 0x7000 + i) for i in range(10)))
    (tmp_path / "c.pcapng").write_bytes(packets.pcapng([]) + struct.pack("<III", 0xbad, 12, 12))
    quality = json.loads(dcprof("import", "--json", tmp_path).stdout)["quality"]
    assert quality["skipped_packets"] == 21
    for words in "2 of EtherType 0x7000", "1 in pcapng blocks of type 0xbad", "12 of further kinds":
        assert words in quality["blind_spots"][0]


@pytest.mark.parametrize("output", [[], ["--html"], ["--trace"], ["--csv", "quality"]])
def test_the_outputs_name_it(dcprof, output):
    text = run(dcprof, [ethernet(ip, 0x894f) for ip in SEGMENTS], *output).stdout
    assert b"8 of EtherType 0x894f" in b" ".join(text.split())
