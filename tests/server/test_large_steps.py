"""The short cuts that the server takes for a large step change nothing in its profile."""
import contextlib
import gzip
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import generated
from local_server import ALICE, REPORTER, batch, part, uid

NODES, RANKS = 80, 2


def members(*pieces):
    return [gzip.compress(piece.encode(), mtime=0) for piece in pieces]


def test_parts_that_come_as_gzip_members_are_stored_as_they_came(make_server):
    server = make_server()
    whole, split, crowded = (json.dumps(part(1, node=f"n{i}", nodes=3)) for i in (1, 2, 3))
    body = members('{"schema":1,"gather":"mpi","parts":[', whole + "\n", ",", split[:50],
                   split[50:] + "\n", ",", crowded + "]", "}")
    response = server.request("POST", "/api/v1/jobs/1/steps/0", REPORTER, b"".join(body))
    assert response.json == {"state": "complete"}

    server.stop()
    with contextlib.closing(sqlite3.connect(server.database)) as database:
        stored = [packed for packed, in database.execute("SELECT packed FROM parts ORDER BY node")]
    assert stored[0] == body[1]
    assert [gzip.decompress(packed).decode() for packed in stored[1:]] == [split, crowded]


def test_batches_merged_on_arrival_equal_parts_merged_from_the_database(make_server):
    server = make_server()

    def upload(job, first):
        server.upload(*(generated.part(index, NODES, RANKS, job={"id": job, "uid": uid(ALICE)})
                        for index in range(first, first + 10)))

    for first in range(10, NODES, 10):
        upload(1, first)
    server.restart()
    upload(1, 0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda first: upload(2, first), range(0, NODES, 10)))

    from_database, on_arrival = server.profile("1.0"), server.profile("2.0")
    size = NODES * RANKS
    assert [(link["from_rank"], link["to_rank"], link["bytes"]) for link in on_arrival["links"]] \
        == [(rank, (rank + 1) % size, generated.NEIGHBOUR_BYTES) for rank in range(size)]
    for profile in from_database, on_arrival:
        del profile["job"]["id"], profile["findings"]
    assert on_arrival == from_database


def test_a_huge_steps_light_loopback_peers_are_summed_by_node(make_server):
    server = make_server()
    flows = [{"node": "n1", "launch": "0", "rank": rank, "role": "client", "local": "127.0.0.1",
              "remote": "127.0.0.1", "port": 5000, "connections": 1, "tx_bytes": 10}
             for rank in range(16)]
    flows += [{**flows[0], "port": 6000, "tx_bytes": 0, "failed_connects": 1},
              {**flows[0], "port": 6379, "tx_bytes": 1 << 30}]
    whole = [(6000, 0), (6379, 1 << 30)]
    for job, nodes, light in [(1, 2, [(5000, 10)] * 16), (2, 10000, [(0, 160)])]:
        server.upload(part(job, nodes=nodes, tables={"flows": flows}))
        assert sorted((flow["port"] or 0, flow["tx_bytes"])
                      for flow in server.profile(job)["flows"]) == light + whole


def test_ends_that_come_in_different_batches_are_paired_on_the_way(make_server):
    """The even nodes come first, so their flows wait, and are enough to be tried early."""
    server, nodes, ports = make_server(), 66, 300

    def ring_part(node):
        ends = [("client", node + 1, node + 1, 0), ("server", node - 1, 0, (node - 1) % nodes + 1)]
        launches = [{"launch": "0", "size": 2048}]
        return part(1, node=f"n{node + 1}", nodes=nodes, tables={"launches": launches, "flows": [
            {"node": f"n{node + 1}", "role": role, "local": f"10.0.0.{node}",
             "remote": f"10.0.0.{peer % nodes}", "port": port, "connections": 1, "tx_bytes": sent,
             "rx_bytes": received}
            for role, peer, sent, received in ends for port in range(ports)]})

    order = [*range(0, nodes, 2), *range(1, nodes, 2)]
    for first in range(0, nodes, 3):
        server.upload(*map(ring_part, order[first:first + 3]))
    profile = server.profile("1.0")
    assert profile["flows"] == []
    assert [(link["from_node"], link["to_node"], link["bytes"]) for link in profile["links"]] == [
        (f"n{node}", f"n{node % nodes + 1}", node * ports) for node in range(1, nodes + 1)]


def test_links_of_an_all_to_all_are_exact_however_many_are_left_out(make_server):
    server, nodes = make_server(), 300

    def meshed_part(node):
        return part(1, node=f"n{node + 1}", nodes=nodes, tables={"flows": [
            {"node": f"n{node + 1}", "role": "client" if node < peer else "server",
             "local": f"10.0.{node >> 8}.{node & 255}", "remote": f"10.0.{peer >> 8}.{peer & 255}",
             "port": 1, "connections": 1, "tx_bytes": 1 + node * nodes + peer,
             "rx_bytes": 1 + peer * nodes + node} for peer in range(nodes) if peer != node]})

    for first in range(0, nodes, 10):
        server.upload(*map(meshed_part, range(first, first + 10)))
    links = [link for link in server.profile("1.0")["links"] if not link.get("other")]
    assert 0 < len(links) < nodes * (nodes - 1)
    assert not any(link.get("lower_bound") for link in links)
    assert max(link["bytes"] for link in links) == nodes * nodes - 1


def test_large_bodies_give_back_their_slots_however_they_end(make_server):
    server = make_server({"server.large_uploads": 1})
    for job, (padding, status) in enumerate([(1 << 18, 200), (6 << 20, 200), (1 << 18, 422),
                                             (6 << 20, 422)] * 3, 1):
        body = batch(part(job if status == 200 else 999)) + b" " * padding
        response = server.request("POST", f"/api/v1/jobs/{job}/steps/0", REPORTER, body)
        assert response.status == status
