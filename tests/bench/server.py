#!/usr/bin/python3
"""The server under load: durable uploads, a very large step, a million steps, live viewers, and
what each kind of upload costs.

    tests/bench/server.py [uploads | large | million | viewers | costs]... [--scale FRACTION]

Bodies and credentials are made beforehand. The clients run on the same machine, so rows also give
the server's own CPU time. A figure in brackets is the range over the rounds.
"""
import argparse
import collections
import contextlib
import ctypes
import gzip
import json
import multiprocessing
import os
import random
import re
import selectors
import statistics
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import generated
import large_step
from harness import wait_until
from local_server import (ALICE, NOW, REPORTER, SERVER, SUPPORT, LocalServer, batch, part,
                          request_digest, uid)

MUNGE = ctypes.CDLL("libmunge.so.2")
MUNGE.munge_ctx_create.restype = ctypes.c_void_p
MUNGE_OPT_TTL, MUNGE_OPT_SOCKET, MUNGE_OPT_UID_RESTRICTION = 4, 8, 9
ROUNDS, LARGE_ROUNDS = 3, 2
FORK = multiprocessing.get_context("fork")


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
    MUNGE.munge_ctx_set(context, MUNGE_OPT_TTL, 3600)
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


def send_each(server, queues, pause=0, stop=None):
    """Gives each list of requests a client of its own. Returns every request's seconds."""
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

    with ThreadPoolExecutor(len(queues)) as pool:
        return sum(pool.map(client, queues), [])


def send(server, requests, clients=1, **options):
    return send_each(server, [requests[i::clients] for i in range(clients)], **options)


def in_process(work):
    """Starts it, and returns a function that waits for its result. As a thread it would hold
    Python's lock, and a client that waited for that would count the time as the server's."""
    reader, writer = FORK.Pipe(duplex=False)
    process = FORK.Process(target=lambda: writer.send(work()), daemon=True)
    process.start()
    writer.close()
    return reader.recv


@contextlib.contextmanager
def meanwhile(server, requests, pause, clients=1):
    """Sends them, one after another, until the block ends; then the list holds their seconds."""
    stop, seconds = FORK.Event(), []
    result = in_process(lambda: send(server, requests, clients, pause=pause, stop=stop))
    try:
        yield seconds
    finally:
        stop.set()
    seconds += result()


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def latencies(seconds):
    ordered = sorted(seconds)
    return (f"median {1e3 * statistics.median(ordered):.1f} ms, "
            f"p99 {1e3 * ordered[int(0.99 * len(ordered))]:.1f} ms, "
            f"worst {1e3 * ordered[-1]:.0f} ms of {len(ordered):,}")


def spread(values, unit, places=0):
    median, least, most = (f"{pick(values):,.{places}f}" for pick in (statistics.median, min, max))
    return f"{median}{unit} ({least}-{most})"


def row(what, figures):
    print(f"{what:<52}{figures}", flush=True)


def small_step(job):
    """About 30 kB of JSON."""
    return generated.part(0, 1, 12, job={"id": job, "uid": uid(ALICE)})


def small_uploads(jobs):
    """Each is a whole step of a new job."""
    marker = 123456789
    text = batch(small_step(marker))
    return [("POST", f"/api/v1/jobs/{job}/steps/0",
             large_step.compress(text.replace(b"%d" % marker, b"%d" % job))) for job in jobs]


def uploads(scale):
    count = int(3000 * scale)
    figures = collections.defaultdict(list)
    with running() as server:
        for first in range(1, ROUNDS * count, count):
            requests = sign(server, REPORTER, small_uploads(range(first, first + count)))
            start = time.monotonic()
            send(server, [("GET", "/healthz")] * count, clients=8)
            figures["health"].append(count / (time.monotonic() - start))

            start, cpu = time.monotonic(), cpu_seconds(server)
            figures["latency"] += send(server, requests, clients=8)
            figures["answered"].append(count / (time.monotonic() - start))
            server.settle()
            figures["merged"].append(count / (time.monotonic() - start))
            figures["cpu"].append(1e3 * (cpu_seconds(server) - cpu) / count)
    row(f"durable uploads of {len(batch(small_step(1))) / 1e3:.0f} kB, target 500/s",
        f"{spread(figures['answered'], '/s')}; {latencies(figures['latency'])}")
    row("  until each is also merged and listed",
        f"{spread(figures['merged'], '/s')}; CPU {spread(figures['cpu'], ' ms', 1)} each")
    row("  /healthz", spread(figures["health"], "/s"))


def group_uploads(step):
    with ProcessPoolExecutor() as pool:
        return list(pool.map(step.group_uploads, range(0, step.nodes, large_step.GROUP_NODES)))


def check_large(profile, nodes):
    def total(table, field):
        return sum(each[field] for each in profile[table])

    written = nodes * large_step.TOTALS["file_write_bytes"]
    recorded_links = sum(link["bytes"] for link in json.loads(large_step.RECORDED)["links"])
    assert profile["state"] == "complete"
    assert total("nodes", "members") == nodes
    assert total("ranks", "members") == nodes * large_step.RANKS
    assert profile["totals"]["file_write_bytes"] == total("files", "write_bytes") == written
    assert total("links", "bytes") == \
        nodes * (large_step.RANKS * large_step.NEIGHBOUR_BYTES + recorded_links)


def end_large_step(nodes, groups, figures):
    """Every group uploads at the same moment, and srun waits for the report."""
    with running() as server:
        queues = [sign(server, REPORTER, requests) for requests in groups]
        report = sign(server, ALICE, [("GET", "/api/v1/jobs/4127/steps/0", None)])
        lists = sign(server, ALICE, [("GET", "/api/v1/jobs", None)] * 2000)
        small = sign(server, REPORTER, small_uploads(range(1, 2000)))
        with meanwhile(server, lists, 0.1) as listing, meanwhile(server, small, 0.1) as uploading:
            start = time.monotonic()
            send_each(server, queues)
            uploaded = time.monotonic()
            send(server, report)
            ready = time.monotonic()
        figures["first"].append(ready - start)
        figures["last"].append(ready - uploaded)
        figures["cpu"].append(cpu_seconds(server))
        figures["lists"] += listing
        figures["uploads"] += uploading
        check_large(server.profile("4127.0"), nodes)
        server.settle()
        figures["memory"].append(peak_megabytes(server))


def inflate_scan_and_store(bodies):
    text = bytearray(2 * large_step.FLIGHT_BYTES)
    room = (ctypes.c_char * len(text)).from_buffer(text)
    with tempfile.TemporaryFile(dir="/tmp", buffering=0) as file:
        for body in bodies:
            for length in large_step.inflate_members(body, room):
                text.count(b",", 0, length)
            file.write(body)
            os.fdatasync(file.fileno())


def floor_seconds(groups):
    """It parses and merges nothing. Some processes work while others wait for the disk."""
    bodies = [body for group in groups for *_, body in group]
    count = 3 * len(os.sched_getaffinity(0))
    start = time.monotonic()
    for result in [in_process(lambda first=first: inflate_scan_and_store(bodies[first::count]))
                   for first in range(count)]:
        result()
    return time.monotonic() - start


def large(scale):
    steps = {nodes: large_step.Step(nodes, id=4127, uid=uid(ALICE))
             for nodes in (int(1000 * scale), int(10000 * scale))}
    groups = {nodes: group_uploads(step) for nodes, step in steps.items()}
    figures = {nodes: collections.defaultdict(list) for nodes in steps}
    for _ in range(LARGE_ROUNDS):
        for nodes in steps:
            end_large_step(nodes, groups[nodes], figures[nodes])
            figures[nodes]["floor"].append(floor_seconds(groups[nodes]))
    for nodes, each in figures.items():
        row(f"{nodes:,} nodes x 128 ranks, target 30 s and 512 MB",
            f"{spread(each['first'], ' s', 1)} from the first upload, "
            f"{spread(each['last'], ' s', 1)} from the last; {spread(each['memory'], ' MB')}")
        sent = sum(len(body) for group in groups[nodes] for _, _, body in group)
        row(f"  {nodes * len(steps[nodes].part(0)) / 1e9:.2f} GB of JSON, sent as "
            f"{sent / 1e6:.0f} MB", f"CPU {spread(each['cpu'], ' s', 1)}")
        row("  floor: inflate it, count its commas, store it", spread(each["floor"], " s", 1))
        row("  lists meanwhile", latencies(each["lists"]))
        row("  small uploads meanwhile", latencies(each["uploads"]))


def fill(server, count):
    """Copies job 1's rows, over 100 users and 1,000 nodes. Every tenth copy gets its profile."""
    server.stop()
    server.edit_database(f"""
        PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -1000000;
        CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
          (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) SELECT i FROM n;
        INSERT INTO jobs (key, cluster, id, uid, restart_count, run, user, name, state, start_us,
            last_us, heard_us, step_count, merged_version, node_seconds_lost, finding, message,
            outcome)
          SELECT i, cluster, i, uid + i % 200 / 2 * 1000, 0, run, user, 'job' || (i % 5000), state,
            ({NOW} - 10 * ({count} - i)) * 1000000, ({NOW} - 10 * ({count} - i - 8)) * 1000000,
            heard_us, 1, 0, i % 977, finding, message,
            CASE WHEN i % 9973 = 0 THEN 'preempted' WHEN i % 7 = 0 THEN 'failed'
              ELSE 'completed' END FROM n, jobs WHERE key = 1;
        INSERT INTO steps (key, job, step, run, state, start_us, merged_version)
          SELECT key, key, '0', run, state, start_us, 0 FROM jobs WHERE key > 1;
        INSERT INTO step_nodes (step, node, job, start_us, last_us)
          SELECT key, 'n' || (key % 1000), key, start_us, last_us FROM jobs WHERE key > 1;
        INSERT INTO job_mounts (mount, job) SELECT '/scratch', i FROM n;
        INSERT INTO job_findings (job, finding) SELECT i, 'finding' || (i % 30) FROM n;
        INSERT INTO job_profiles SELECT i, packed FROM n, job_profiles WHERE job = 1 AND i % 10 = 0;
    """)
    os.sync()
    server.start()


def read_during_uploads(server, count, round, figures):
    choose = random.Random(round).choice
    filters = ["", "?state=complete", "?name=job7", "?node=n7", "?mount=/scratch", "?sort=lost",
               "?finding=finding3", f"?since={NOW - 3600}", f"?user={ALICE}",
               "?outcome=completed,failed", "?outcome=preempted", "?outcome=failed&sort=lost",
               "?outcome=preempted,timeout&sort=lost"]
    kinds = {"a user's list": (ALICE, lambda: f"/api/v1/jobs{choose(filters)}"),
             "staff's list": (SUPPORT, lambda: f"/api/v1/jobs{choose(filters)}"),
             "report": (SUPPORT, lambda: f"/api/v1/jobs/{choose(range(10, count, 10))}")}
    reads = {kind: sign(server, user, [("GET", path(), None) for _ in range(500)])
             for kind, (user, path) in kinds.items()}
    first = count + 1 + 4000 * round
    more = sign(server, REPORTER, small_uploads(range(first, first + 4000)))
    start = time.monotonic()
    with meanwhile(server, more, 0.015, clients=4) as uploading:
        for kind, requests in reads.items():
            figures[kind] += send(server, requests)
    figures["uploads"] += uploading
    figures["rate"].append(len(uploading) / (time.monotonic() - start))
    server.settle()


def million(scale):
    with running() as smaller, running() as larger:
        servers = {int(100000 * scale): smaller, int(1000000 * scale): larger}
        figures = {count: collections.defaultdict(list) for count in servers}
        for count, server in servers.items():
            server.upload(small_step(1))
            server.settle()
            fill(server, count)
        for round in range(ROUNDS):
            for count, server in servers.items():
                read_during_uploads(server, count, round, figures[count])
    for count, each in figures.items():
        row(f"{count:,} steps, target p99 50 ms",
            f"during uploads at {spread(each.pop('rate'), '/s')}")
        for kind, seconds in each.items():
            row(f"  {kind}", latencies(seconds))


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
        def pulses(job, count):
            return sign(server, REPORTER, [upload_of(part(job, kind="pulse", round=round))
                                           for round in range(1, count + 1)])

        def upload(job, other_job):
            """The other job's pulses are out of step, so some meet the deliveries."""
            own = pulses(job, rounds)
            with meanwhile(server, pulses(other_job, 1000), 0.02) as others:
                return send(server, own, pause=0.25, stop=threading.Event()), others

        cpu = cpu_seconds(server)
        before = upload(1, 11)
        unwatched_cpu = cpu_seconds(server) - cpu
        connections = [server.connect() for _ in range(count)]
        follow = ("GET", "/api/v1/jobs/2/live?after=0&wait=50", None)
        for connection, request in zip(connections, sign(server, ALICE, [follow] * count)):
            connection.request(*request)
        reading = in_process(lambda: read_streams(connections, rounds))
        wait_until(lambda: server.metric("waits") == count, "the viewers")
        cpu = cpu_seconds(server) + unwatched_cpu
        during = upload(2, 12)
        counts = reading()
        row(f"{count} viewers of one job, 4 pulses a second",
            f"each got {min(counts)} to {max(counts)} of {rounds}; CPU "
            f"{(cpu_seconds(server) - cpu) / count / rounds * 1e6:.0f} us a delivery; "
            f"{peak_megabytes(server):.0f} MB")
        for whose, watched, alone in zip(["its", "another job's"], during, before):
            row(f"  {whose} uploads with them", latencies(watched))
            row(f"  {whose} uploads without", latencies(alone))


def stored_bytes(server):
    """Now, and once the parts and pulses have gone, an hour after their step."""
    now = server.metric("database_bytes")
    server.stop()
    server.edit_database("DELETE FROM parts; DELETE FROM events")
    return now, server.start().metric("database_bytes")


def cost_row(what, requests, count, read=None):
    """Of `count` things, which the requests upload to an empty server."""
    with running() as server:
        signed, empty = sign(server, REPORTER, requests), server.metric("database_bytes")
        send(server, signed, clients=2)
        uploading = cpu_seconds(server)
        if read:
            server.profile(read)
        else:
            server.settle()
        merging = cpu_seconds(server) - uploading
        held, kept = ((size - empty) / count / 1e3 for size in stored_bytes(server))
    row(f"  {what}", f"{1e3 * uploading / count:5.2f} ms + {1e3 * merging / count:4.2f} ms; "
        f"{sum(len(body) for *_, body in requests) / count / 1e3:5.1f} kB sent, {held:5.1f} held, "
        f"{kept:5.1f} kept")


def costs(scale):
    def uploads_of(nodes, jobs=(1,), rounds=(1,), **options):
        steps = (large_step.Step(nodes, round=round, id=job, uid=uid(ALICE), **options)
                 for round in rounds for job in jobs)
        return [request for step in steps for first in range(0, nodes, large_step.GROUP_NODES)
                for request in step.group_uploads(first)]

    count, nodes = int(1000 * scale), int(512 * scale)
    row("costs, for sizing a site", "CPU during the uploads + in the merges after them; bytes")
    cost_row("a step of 30 kB", small_uploads(range(1, count + 1)), count)
    cost_row("a step of one node with 128 ranks", uploads_of(1, jobs=range(1, 41)), 40)
    cost_row(f"a final part, in a step of {nodes} such nodes", uploads_of(nodes), nodes)
    cost_row("a checkpoint there; one merge while it runs", uploads_of(nodes, kind="checkpoint"),
             nodes, read=1)
    cost_row("a pulse there, in batches of 64",
             uploads_of(nodes, rounds=range(1, 21), kind="pulse"), 20 * nodes)
    cost_row("a pulse of a one-node step",
             uploads_of(1, jobs=range(1, 51), rounds=range(1, 21), kind="pulse"), 1000)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (uploads, large, million, viewers, costs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.scale)
