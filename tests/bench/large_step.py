"""The parts of a step of any size, with 128 ranks a node, as its nodes would upload them.

Each is a copy of node-of-128-ranks.json.gz: the final part that a real collector wrote for 128
Open MPI ranks, which wrote a file each over 100 s, with its ranks grouped as a large launch's are.
A copy has its own node, ranks, addresses, files and timings, and each rank also has a TCP
connection to its counterpart on the next node.
"""
import ctypes
import gzip
import json
import random
import re
from pathlib import Path

RANKS = 128
GROUP_NODES = 64
FLIGHT_BYTES = 4 << 20  # of JSON, which is the most that a reporter uploads at once
NEIGHBOUR_BYTES = 1 << 30
RECORDED = gzip.decompress((Path(__file__).parent / "node-of-128-ranks.json.gz").read_bytes())
TOTALS = json.loads(RECORDED)["totals"]

DEFLATE = ctypes.CDLL("libdeflate.so.0")
DEFLATE.libdeflate_alloc_compressor.restype = ctypes.c_void_p
COMPRESSOR = ctypes.c_void_p(DEFLATE.libdeflate_alloc_compressor(4))
DEFLATE.libdeflate_alloc_decompressor.restype = ctypes.c_void_p
DECOMPRESSOR = ctypes.c_void_p(DEFLATE.libdeflate_alloc_decompressor())


def compress(text):
    """As a node does, and three times as fast as Python's gzip."""
    packed = ctypes.create_string_buffer(len(text) + 1024)
    length = DEFLATE.libdeflate_gzip_compress(COMPRESSOR, text, ctypes.c_size_t(len(text)), packed,
                                              ctypes.c_size_t(len(packed)))
    return ctypes.string_at(packed, length)


def inflate_members(body, room):
    """Inflates each gzip member to the start of `room`, and yields its length."""
    used, length = ctypes.c_size_t(), ctypes.c_size_t()
    while body:
        assert DEFLATE.libdeflate_gzip_decompress_ex(
            DECOMPRESSOR, body, ctypes.c_size_t(len(body)), room, ctypes.c_size_t(len(room)),
            ctypes.byref(used), ctypes.byref(length)) == 0
        body = body[used.value:]
        yield length.value


def join_members(parts):
    """A batch as a reporter sends it: each part is the gzip member that its own node made."""
    return (compress(b'{"schema":1,"gather":"mpi","parts":[') +
            compress(b",").join(compress(part + b"\n") for part in parts) + compress(b"]}"))


def address(node):
    return f"10.1.{node >> 8}.{node & 255}"


def span(ranks, rows):
    """The power of two that gets so many ranks into so many rows; at least one node's."""
    return max(RANKS, 1 << ((ranks - 1) // rows).bit_length())


def neighbour_flows(rank):
    end = {"node": "n1", "launch": "0", "rank": rank}
    return [{**end, "role": role, "local": "10.77.0.1", "remote": remote, "port": 1024 + rank,
             "connections": 1, "failed_connects": 0, "tx_bytes": sent,
             "rx_bytes": NEIGHBOUR_BYTES - sent, "retransmits": 0}
            for role, remote, sent in [("client", "NEXT", NEIGHBOUR_BYTES), ("server", "LAST", 0)]]


def mark_what_varies(part):
    """Numbers that differ between nodes become "<KIND:NUMBER>"."""
    part["flows"] += [flow for rank in range(RANKS) for flow in neighbour_flows(rank)]
    for table, fields in [("ranks", ["rank"]), ("links", ["from_rank", "to_rank"])]:
        for row in part[table]:
            row.update(dict.fromkeys(fields, "<group:0>"))
    for row in part["series"]:
        row.update({"rank": "<series:0>"} if "rank" in row else {})
    for table, weight in [("files", "metadata_ns"), ("directories", "metadata_ns"),
                          ("processes", "syscalls"), ("connections", "rx_bytes")]:
        for row in part[table]:
            row[weight] = f"<near:{row[weight]}>"
    for row in part["files"]:
        if "/checkpoint." in row.get("path", ""):
            row["path"] = re.sub(r"\d+$", r"<rank:\g<0>>.dat", row["path"])
            del row["volume"]
    return re.sub(r'"rank":(\d+)', r'"rank":<rank:\1>', json.dumps(part, separators=(",", ":")))


def as_pulse(part):
    return json.dumps({name: value for name, value in part.items()
                       if name in ("nodes", "devices") or not isinstance(value, list)},
                      separators=(",", ":"))


class Step:
    def __init__(self, nodes, kind="final", round=99, **job):
        self.nodes, size = nodes, nodes * RANKS
        self.spans = span(size, 1024), span(size, 64)
        part = json.loads(RECORDED)
        part["part"].update(kind=kind, round=round)
        part["job"].update(node_count=nodes, task_count=size, node_list=f"n[0-{nodes - 1}]", **job)
        part["launches"][0]["size"] = size
        part["groups"]["rows"]["rank_span"], part["groups"]["series"]["rank_span"] = self.spans
        self.path = "/api/v1/jobs/{id}/steps/{step}".format(**part["job"])

        text = as_pulse(part) if kind == "pulse" else mark_what_varies(part)
        for recorded, word in [('"n1"', '"<node:0>"'), ("10.77.0.1", "<address:0>"),
                               ("NEXT", "<address:1>"), ("LAST", "<address:-1>"),
                               ("BOOT", "<boot:0>")]:
            text = text.replace(recorded, word)
        text = re.sub(r'"(<(near|group|series):\d+>)"', r"\1", text)
        self.blanks = [(name, int(number)) for name, number in re.findall(r"<(\w+):(-?\d+)>", text)]
        self.form = re.sub(r"<\w+:-?\d+>", "%s", text.replace("%", "%%"))

    def part(self, node):
        first, jitter = node * RANKS, random.Random(node).random
        name, boot = f"n{node}", f"{int(jitter() * 2 ** 48):013x}"
        addresses = [address((node + ahead) % self.nodes) for ahead in (0, 1, -1)]
        fill = {"node": lambda _: name, "boot": lambda _: boot, "address": addresses.__getitem__,
                "rank": lambda rank: first + rank,
                "group": lambda _: first - first % self.spans[0],
                "series": lambda _: first - first % self.spans[1],
                "near": lambda value: int(value * (0.8 + 0.4 * jitter()))}
        return (self.form % tuple([fill[kind](number) for kind, number in self.blanks])).encode()

    def group_uploads(self, first):
        """The requests of the group that begins with that node, in order."""
        parts = [self.part(node) for node in range(first, min(first + GROUP_NODES, self.nodes))]
        each = FLIGHT_BYTES // len(parts[0])
        return [("POST", self.path, join_members(parts[at:at + each]))
                for at in range(0, len(parts), each)]
