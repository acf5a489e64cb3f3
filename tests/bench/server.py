#!/usr/bin/python3
"""The server under load: durable uploads, a very large step, a million steps, and live viewers.

    tests/bench/server.py [uploads | large | million | viewers]... [--scale FRACTION]

The clients run on the same machine, so each row also gives the server's own CPU time.
"""
import argparse
import contextlib
import ctypes
import gzip
import os
import random
import re
import selectors
import statistics
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import generated
from local_server import (ALICE, NOW, REPORTER, SERVER, SUPPORT, LocalServer, batch, part,
                          request_digest, uid)

MUNGE = ctypes.CDLL("libmunge.so.2")
MUNGE.munge_ctx_create.restype = ctypes.c_void_p
MUNGE_OPT_SOCKET, MUNGE_OPT_UID_RESTRICTION = 8, 9
GROUP = 32  # so many of these parts fit in a batch


@contextlib.contextmanager
def running(settings=None):
    server = LocalServer({"server.keep_days": 0, "server.request_timeout_s": 600,
                          **(settings or {})})
    try:
        yield server.start()
    finally:
        server.close()


def sign(server, user, requests):
    """Adds a credential to each (method, path, body), beforehand, as nodes do on their own CPUs."""
    context = ctypes.c_void_p(MUNGE.munge_ctx_create())
    MUNGE.munge_ctx_set(context, MUNGE_OPT_SOCKET, bytes(server.folder / "munge.sock"))
    MUNGE.munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, uid(SERVER))
    signed, credential = [], ctypes.c_char_p()
    os.seteuid(uid(user))
    try:
        for method, path, body in requests:
            digest = request_digest(method, path, body or b"")
            assert MUNGE.munge_encode(ctypes.byref(credential), context, digest, len(digest)) == 0
            signed.append((method, path, body, {"Authorization": b"MUNGE " + credential.value,
                                                "Accept-Encoding": "gzip"}))
    finally:
        os.seteuid(0)
    return signed


def upload_of(*parts):
    path = "/api/v1/jobs/{id}/steps/{step}".format(**parts[0]["job"])
    return "POST", path, gzip.compress(batch(*parts), 1)


def send(server, requests, clients=1, pause=0, stop=None):
    """Returns each request's seconds."""
    def client(mine):
        seconds = []
        with contextlib.closing(server.connect()) as connection:
            for request in mine:
                start = time.monotonic()
                connection.request(*request)
                response = connection.getresponse()
                body = response.read()
                assert response.status == 200, body
                seconds.append(time.monotonic() - start)
                if stop and stop.wait(pause):
                    break
        return seconds

    with ThreadPoolExecutor(clients) as pool:
        return sum(pool.map(client, (requests[i::clients] for i in range(clients))), [])


@contextlib.contextmanager
def meanwhile(server, requests, pause):
    """Sends them, one after another, until the block ends; then the list holds their seconds."""
    stop, seconds = threading.Event(), []
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send, server, requests, pause=pause, stop=stop)
        try:
            yield seconds
        finally:
            stop.set()
        seconds += sending.result()


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def spread(seconds):
    ordered = sorted(seconds)
    return (f"median {1e3 * statistics.median(ordered):.1f} ms, "
            f"p99 {1e3 * ordered[int(0.99 * len(ordered))]:.1f} ms")


def row(what, figures):
    print(f"{what:<46}{figures}", flush=True)


def small_step(job):
    """About 30 kB of JSON."""
    return generated.part(0, 1, 12, job={"id": job, "uid": uid(ALICE)})


def uploads(scale):
    count = int(2000 * scale)
    with running() as server:
        def rate(requests):
            start = time.monotonic()
            send(server, requests, clients=4)
            return len(requests) / (time.monotonic() - start)

        rates = {"health": [], "uploads": []}
        answering = merging = 0
        for first in range(1, 3 * count, count):
            requests = sign(server, REPORTER,
                            [upload_of(small_step(job)) for job in range(first, first + count)])
            rates["health"].append(rate([("GET", "/healthz")] * count))
            before = cpu_seconds(server)
            rates["uploads"].append(rate(requests))
            answering += cpu_seconds(server) - before
            server.settle()
            merging += cpu_seconds(server) - before
        summary = {name: f"{statistics.median(each):,.0f}/s ({min(each):,.0f}-{max(each):,.0f})"
                   for name, each in rates.items()}
        row(f"durable uploads of {len(batch(small_step(1))) / 1e3:.0f} kB, target 500/s",
            f"{summary['uploads']}; CPU {answering / count / 3e-3:.1f} ms each, "
            f"{merging / count / 3e-3:.1f} ms with its merges")
        row("  /healthz", summary["health"])


def group_upload(nodes, first):
    return upload_of(*(generated.part(index, nodes, 128, job={"uid": uid(ALICE)})
                       for index in range(first, min(first + GROUP, nodes))))


def large(scale):
    for nodes in (int(1000 * scale), int(10000 * scale)):
        firsts = range(0, nodes, GROUP)
        with ProcessPoolExecutor() as pool:
            bodies = list(pool.map(group_upload, [nodes] * len(firsts), firsts))
        with running() as server:
            requests = sign(server, REPORTER, bodies)
            lists = sign(server, ALICE, [("GET", "/api/v1/jobs", None)] * 3000)
            start = time.monotonic()
            with meanwhile(server, lists, 0.1) as others:
                send(server, requests, clients=16)
                uploaded = time.monotonic()
                profile = server.profile("4127.0")
                ready = time.monotonic()
            assert profile["state"] == "complete"
            assert profile["totals"]["tcp_tx_bytes"] == nodes * 128 * generated.NEIGHBOUR_BYTES
            row(f"{nodes:,} nodes x 128 ranks, target 30 s, 512 MB",
                f"{ready - start:.1f} s from the first upload, {ready - uploaded:.1f} s from the "
                f"last; CPU {cpu_seconds(server):.0f} s; {peak_megabytes(server):.0f} MB")
            row("  lists meanwhile", spread(others))


def fill(server, count):
    """Copies job 1, over 200 users and 1,000 nodes. Every hundredth copy gets its profile too."""
    server.stop()
    server.edit_database(f"""
        PRAGMA synchronous = OFF; PRAGMA cache_size = -500000;
        CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
          (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) SELECT i FROM n;
        INSERT INTO jobs (key, cluster, id, uid, restart_count, run, user, name, state, start_us,
            last_us, heard_us, step_count, merged_version, node_seconds_lost, finding, message)
          SELECT i, cluster, i, uid + i % 200 / 2 * 1000, 0, run, user, 'job' || (i % 5000), state,
            ({NOW} - 10 * ({count} - i)) * 1000000, ({NOW} - 10 * ({count} - i - 8)) * 1000000,
            heard_us, 1, 0, i % 977, finding, message FROM n, jobs WHERE key = 1;
        INSERT INTO steps (key, job, step, run, state, start_us, merged_version)
          SELECT key, key, '0', run, state, start_us, 0 FROM jobs WHERE key > 1;
        INSERT INTO step_nodes (step, node, job, start_us, last_us)
          SELECT key, 'n' || (key % 1000), key, start_us, last_us FROM jobs WHERE key > 1;
        INSERT INTO job_mounts (mount, job) SELECT '/scratch', i FROM n;
        INSERT INTO job_findings (job, finding) SELECT i, 'finding' || (i % 30) FROM n;
        INSERT INTO job_profiles SELECT i, packed FROM n, job_profiles
          WHERE job = 1 AND i % 100 = 0;
    """)
    server.start()


def million(scale):
    choose = random.Random(1).choice
    filters = ["", "?state=complete", "?name=job7", "?node=n7", "?mount=/scratch", "?sort=lost",
               "?finding=finding3", f"?since={NOW - 3600}", f"?user={ALICE}"]
    for count in (int(100000 * scale), int(1000000 * scale)):
        with running() as server:
            server.upload(small_step(1))
            server.settle()
            fill(server, count)
            kinds = {
                "a user's list": (ALICE, lambda: f"/api/v1/jobs{choose(filters)}"),
                "staff's list": (SUPPORT, lambda: f"/api/v1/jobs{choose(filters)}"),
                "report": (SUPPORT, lambda: f"/api/v1/jobs/{choose(range(100, count, 100))}")}
            reads = {kind: sign(server, user, [("GET", path(), None) for _ in range(1000)])
                     for kind, (user, path) in kinds.items()}
            more = sign(server, REPORTER,
                        [upload_of(small_step(count + i)) for i in range(1, 1500)])
            with meanwhile(server, more, 0.02):
                for kind, requests in reads.items():
                    row(f"{count:,} steps, {kind}, target 50 ms", spread(send(server, requests)))


def read_streams(connections, last_round):
    """Returns how many pulses each viewer got."""
    counts = []
    with selectors.DefaultSelector() as selector:
        for connection in connections:
            selector.register(connection.sock, selectors.EVENT_READ, bytearray())
        while selector.get_map():
            for key, _ in selector.select():
                data = key.fileobj.recv(1 << 16)
                key.data.extend(data)
                if not data or b'"round":%d,' % last_round in key.data[-len(data) - 20:]:
                    counts.append(key.data.count(b'"round":'))
                    selector.unregister(key.fileobj)
    return counts


def viewers(scale):
    count, rounds = int(500 * scale), 40
    with running() as server:
        def pulses(job):
            return sign(server, REPORTER, [upload_of(part(job, kind="pulse", round=round))
                                           for round in range(1, rounds + 1)])

        alone, watched = pulses(1), pulses(2)
        connections = [server.connect() for _ in range(count)]
        follow = ("GET", "/api/v1/jobs/2/live?after=0&wait=50", None)
        before = send(server, alone, pause=0.25, stop=threading.Event())
        for connection, request in zip(connections, sign(server, ALICE, [follow] * count)):
            connection.request(*request)
        cpu = cpu_seconds(server)
        with ThreadPoolExecutor(1) as pool:
            reading = pool.submit(read_streams, connections, rounds)
            during = send(server, watched, pause=0.25, stop=threading.Event())
            counts = reading.result()
        row(f"{count} viewers of one job, 4 pulses a second",
            f"each got {min(counts)} to {max(counts)} of {rounds}; CPU "
            f"{(cpu_seconds(server) - cpu) / count / rounds * 1e6:.0f} us a delivery; "
            f"{peak_megabytes(server):.0f} MB")
        row("  uploads with them", spread(during))
        row("  uploads without", spread(before))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (uploads, large, million, viewers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.scale)
