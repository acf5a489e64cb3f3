"""Parts of a made-up job of any size, with every table in use and amounts that are easy to add up.

Each rank sends NEIGHBOUR_BYTES to the next one and writes RANK_BYTES. SLOW_RANK computes for twice
as long as the others, which wait for it in MPI.
"""
START = 1_800_000_000
SECONDS = 80
NEIGHBOUR_BYTES = 1 << 30
RANK_BYTES = 80 << 20
SLOW_RANK = 5


def histogram(count, value, index=None):
    index = value.bit_length() if index is None else index
    return {"count": count, "sum": count * value, "min": value, "max": value,
            "bins": [0] * index + [count]}


def slots(amounts):
    return {"start": START, "width_s": 1, "values": amounts}


def counters(ranks):
    return {"cpu_user_s": 70 * ranks, "cpu_system_s": 2 * ranks, "max_rss_bytes": 1 << 30,
            "tcp_tx_bytes": NEIGHBOUR_BYTES * ranks, "tcp_rx_bytes": NEIGHBOUR_BYTES * ranks,
            "connects": ranks, "accepts": ranks, "retransmits": 0, "syscalls": 80 * ranks,
            "write_bytes": RANK_BYTES * ranks, "file_write_bytes": RANK_BYTES * ranks,
            "file_read_bytes": 0, "connect_latency_ns": histogram(ranks, 90_000)}


def time_split(ranks):
    slow = SLOW_RANK in ranks
    return {"compute_s": 36 * (len(ranks) + slow), "mpi_s": 40 * len(ranks) - 36 * slow,
            "file_io_s": 4 * len(ranks)}


def file_use(ranks):
    return {"opens": ranks, "writes": 80 * ranks, "write_bytes": RANK_BYTES * ranks,
            "write_sizes": histogram(80 * ranks, 1 << 20, index=4),
            "write_latency_ns": histogram(80 * ranks, 50_000_000)}


def address(node):
    return f"10.{node >> 16}.{node >> 8 & 255}.{node & 255}"


def flows(rank, size, per_node):
    after, before = (rank + 1) % size, (rank - 1) % size
    end = {"node": f"n{rank // per_node:05}", "launch": "0", "rank": rank, "connections": 1,
           "local": address(rank // per_node)}
    return [{**end, "role": "client", "remote": address(after // per_node),
             "port": 1024 + after % per_node, "tx_bytes": NEIGHBOUR_BYTES, "rx_bytes": 0},
            {**end, "role": "server", "remote": address(before // per_node),
             "port": 1024 + rank % per_node, "tx_bytes": 0, "rx_bytes": NEIGHBOUR_BYTES}]


def part(index, nodes, per_node, job=None, comm="solver", folder="/scratch/out"):
    node, size = f"n{index:05}", nodes * per_node
    ranks = range(index * per_node, (index + 1) * per_node)
    span = {"start": START, "end": START + SECONDS}
    bursts = [RANK_BYTES // 4 if second % 20 == 19 else 0 for second in range(SECONDS)]
    return {
        "schema": 1,
        "part": {"node": node, "round": 9, "kind": "final"},
        "job": {"cluster": "made-up", "id": 4127, "step": "0", "run": "r1", "uid": 1000,
                "name": comm, "node_count": nodes, "task_count": size, "exit_code": 0, **span,
                **(job or {})},
        "quality": {"layers": ["net", "time", "io", "syscalls"], "layers_off": ["node"]},
        "totals": {**counters(per_node), "time": time_split(ranks)},
        "nodes": [{"node": node, **span, **counters(per_node)}],
        "launches": [{"launch": "0", "size": size, "program": comm}],
        "ranks": [{"launch": "0", "rank": r, "node": node, "comm": comm, **span, **counters(1),
                   "time": time_split([r])} for r in ranks],
        "processes": [{"node": node, "pid": 100 + r, "comm": comm, "launch": "0", "rank": r,
                       **span, **counters(1)} for r in ranks],
        "flows": [flow for r in ranks for flow in flows(r, size, per_node)],
        "files": [{"path": f"{folder}/{r}.dat", "rank_count": 1, **file_use(1)} for r in ranks],
        "directories": [{"path": folder, "file_count": per_node, **file_use(per_node)}],
        "mounts": [{"mount": "/scratch", "fs_type": "lustre", **file_use(per_node)}],
        "syscalls": [{"name": "write", "family": "file", "count": 80 * per_node, "errors": 0,
                      "latency_ns": histogram(80 * per_node, 50_000_000)}],
        "series": [
            {"scope": "job", "metric": "cpu_us", "slots": slots([900_000 * per_node] * SECONDS)},
            {"scope": "job", "metric": "file_write_bytes",
             "slots": slots([per_node * amount for amount in bursts])},
            *({"scope": "rank", "launch": "0", "rank": r, "metric": "file_write_bytes",
               "slots": slots(bursts)} for r in ranks)],
    }
