"""Builds frames and capture files byte by byte, for the import tests and benchmark."""
import ipaddress
import struct

FIN, SYN, RST, ACK = 1, 2, 4, 16
ETHERNET, RAW, COOKED, COOKED_V2 = 1, 101, 113, 276
START_S = 1_700_000_000


def ip_packet(source, target, sequence, flags=ACK, size=0):
    """source and target are (address, port)."""
    tcp = struct.pack("!HHIIBBHI", source[1], target[1], sequence % 2**32, 0, 5 << 4, flags,
                      65535, 0) + bytes(size)
    addresses = b"".join(ipaddress.ip_address(end[0]).packed for end in (source, target))
    if len(addresses) == 8:
        return struct.pack("!BBHIBBH", 0x45, 0, 20 + len(tcp), 0, 64, 6, 0) + addresses + tcp
    return struct.pack("!IHBB", 6 << 28, len(tcp), 6, 64) + addresses + tcp


def frame(packet, link=ETHERNET, vlans=0):
    ether_type = b"\x08\x00" if packet[0] >> 4 == 4 else b"\x86\xdd"
    return {
        ETHERNET: (bytes(12) + b"\x81\x00\x00\x07" * vlans + ether_type + packet).ljust(60, b"\0"),
        RAW: packet,
        COOKED: bytes(14) + ether_type + packet,
        COOKED_V2: ether_type + bytes(18) + packet,
    }[link]


def pcap_header(link=ETHERNET, order="<", nanoseconds=False):
    magic = 0xa1b23c4d if nanoseconds else 0xa1b2c3d4
    return struct.pack(order + "IHHQII", magic, 2, 4, 0, 262144, link)


def pcap_record(time_us, data, order="<", nanoseconds=False, snap=None):
    return struct.pack(order + "IIII", START_S + time_us // 10**6,
                       time_us % 10**6 * (1000 if nanoseconds else 1), len(data[:snap]),
                       len(data)) + data[:snap]


def pcap(timed_packets, link=ETHERNET, vlans=0, snap=None, **layout):
    return pcap_header(link, **layout) + b"".join(
        pcap_record(time_us, frame(packet, link, vlans), snap=snap, **layout)
        for time_us, packet in timed_packets)


def pcapng(timed_packets, links=(ETHERNET,), order="<", dropped=None):
    """Packets take turns on the interfaces, whose clocks count nanoseconds."""
    def block(kind, layout, *values, data=b""):
        body = struct.pack(order + layout, *values) + data + bytes(-len(data) % 4)
        length = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + length + body + length

    blocks = [block(0x0a0d0d0a, "IHHq", 0x1a2b3c4d, 1, 0, -1)]
    blocks += [block(1, "HHIHHB3xI", link, 0, 262144, 9, 1, 9, 0) for link in links]
    for index, (time_us, packet) in enumerate(timed_packets):
        data, ticks = frame(packet, links[index % len(links)]), (START_S * 10**6 + time_us) * 1000
        blocks.append(block(6, "IIIII", index % len(links), ticks >> 32, ticks % 2**32, len(data),
                            len(data), data=data))
    if dropped is not None:
        blocks.append(block(5, "IQHHQI", 0, 0, 5, 8, dropped, 0))
    return b"".join(blocks)
