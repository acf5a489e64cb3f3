"""The live stream, and `dcprof watch` on it."""
import json
import re
import signal

import pytest

from harness import PATIENCE_S, wait_until
from local_server import ALICE, BOB, NOW, part


def pulse(job, round, node="n1", kind="pulse", sent=None, cpus=2, **options):
    """Ten seconds a round; the node is a quarter busy, and `sent` is 1 MiB a second by default."""
    seconds = 10 * round
    made = part(job, node=node, kind=kind, round=round, start=NOW - 1000, seconds=seconds, totals={
        "cpu_user_s": cpus * seconds, "tcp_tx_bytes": seconds << 20 if sent is None else sent,
        "syscalls": 7 * seconds}, **options)
    made["nodes"][0]["node_wide"] = {
        "elapsed_s": seconds, "cpu_user_s": seconds, "cpu_idle_s": 3 * seconds, "runnable": round,
        "context_switches": 100 * seconds, "free_bytes": 3 << 30}
    return made


class Stream:
    def __init__(self, server, path, user=ALICE, headers=None):
        self.response = server.open("GET", f"/api/v1/jobs/{path}", user,
                                    headers=headers).getresponse()
        assert self.response.headers["Content-Type"] == "text/event-stream"
        self.last_id = None

    def __iter__(self):
        fields = {}
        for line in self.response:
            name, _, value = line.decode().rstrip("\n").partition(": ")
            fields[name] = value
            if line == b"\n":
                event, fields = fields, {}
                self.last_id = event.get("id", self.last_id)
                if "data" in event:
                    yield event.get("event") or json.loads(event["data"])

    def take(self, count=None):
        """The node and round of each pulse, and the type of any other event."""
        taken = []
        for event in self:
            taken.append(event if isinstance(event, str) else (event["node"], event["round"]))
            if len(taken) == count:
                break
        return taken


def test_a_viewer_gets_each_nodes_newest_then_all_that_follows(server):
    server.upload(*(pulse(1, round, node, nodes=2) for round in (1, 2) for node in ("n1", "n2")))
    stream = Stream(server, "1/live")
    assert stream.take(2) == [("n1", 2), ("n2", 2)]
    server.upload(pulse(1, 3, nodes=2), pulse(1, 3, nodes=2), pulse(1, 2, "n2", nodes=2))
    assert stream.take(1) == [("n1", 3)]
    server.upload(*(pulse(1, 4, node, "final", nodes=2) for node in ("n1", "n2")))
    assert stream.take() == [("n1", 4), ("n2", 4), "end"]

    assert Stream(server, "1.0/live?after=0&node=n2").take() == [("n2", 1), ("n2", 2), ("n2", 4),
                                                                 "end"]
    event = next(iter(Stream(server, "1/live")))
    assert (event["totals"]["tcp_tx_bytes"], event["time"] - event["start"]) == (40 << 20, 40)
    assert server.get("/api/v1/jobs/1/live", BOB).status == 404


def test_it_resumes_after_a_kill_and_says_when_it_cannot(make_server):
    server = make_server({"server.live_events": 200})
    server.upload(pulse(1, 1))
    stream = Stream(server, "1/live")
    assert stream.take(1) == [("n1", 1)]
    server.upload(*(pulse(1, round) for round in range(2, 151)))
    server.restart(how=signal.SIGKILL)
    resume = {"Last-Event-ID": stream.last_id}
    assert Stream(server, "1/live", headers=resume).take(149) == [("n1", r) for r in range(2, 151)]

    server.upload(*(pulse(1, round) for round in range(151, 300)), pulse(1, 300, kind="final"))
    assert Stream(server, "1/live", headers=resume).take() == [
        "gap", *(("n1", round) for round in range(101, 301)), "end"]


def test_a_revoked_link_ends_its_stream(server):
    server.upload(pulse(2, 1))
    token = server.cli("share", 2).stdout.split("token=")[1].strip()
    stream = Stream(server, f"2/live?token={token}", user=None)
    assert stream.take(1) == [("n1", 1)]
    server.cli("share", "--revoke", 2)
    server.upload(pulse(2, 2))
    assert stream.take() == []


def test_viewers_that_leave_are_forgotten_and_a_user_has_only_so_many(make_server):
    server = make_server({"server.max_waits_per_user": 2})
    server.upload(pulse(1, 1))
    streams = [Stream(server, "1/live") for _ in range(2)]
    assert server.get("/api/v1/jobs/1/live", ALICE).status == 429
    assert server.get("/api/v1/jobs/1?wait=0.01", "root").status == 202
    del streams
    wait_until(lambda: server.metric("waits") == 0, "the viewers to be noticed gone")


def test_watch_gives_averages_then_rates_through_a_restart_to_the_end(make_server):
    server = make_server()
    server.upload(pulse(1, 1, sent=0), pulse(1, 2, sent=2000))
    with server.start_cli("watch", "--json", 1) as watch:
        first = json.loads(watch.stdout.readline())
        server.upload(pulse(1, 3, sent=5000))
        second = json.loads(watch.stdout.readline())
        server.restart()
        server.upload(pulse(1, 4, sent=5500), pulse(1, 5, kind="final", sent=5500))
        lines = [first, second, *map(json.loads, watch.stdout)]
        assert "has ended" in watch.stderr.read()
    assert watch.returncode == 0
    assert [(line["since_start"], line["tcp_tx_bytes_per_s"], line["r"]) for line in lines] == [
        (True, 100, 2), (False, 300, 3), (False, 50, 4), (False, 0, 5)]
    assert {name: second[name] for name in ("node", "us", "id", "cs_per_s", "cpus", "wa")} == {
        "node": "n1", "us": 25, "id": 75, "cs_per_s": 100, "cpus": 2, "wa": None}


def test_watch_as_text_with_bounds_and_missing_layers(server):
    quality = {"layers": ["net", "node", "syscalls"], "syscall_coverage": 0.5}
    server.upload(*(pulse(3, 1, node, nodes=2, quality=quality) for node in ("n1", "n2")))
    result = server.cli("watch", "--count", 1, "--node", "n2", 3)
    _, heading, line = result.stdout.splitlines()
    cells = dict(zip(heading.split(), line.split(), strict=True))
    assert {name: cells[name] for name in ("node", "free", "us", "tx", "read", "calls")} == {
        "node": "n2", "free": "3.0G", "us": "25", "tx": "1.0M", "read": "-", "calls": ">7"}
    assert "does not measure io; next time add" in result.stderr


@pytest.mark.slow
def test_watch_says_that_a_node_is_silent_and_waits_on(server):
    server.upload(pulse(31, 1, nodes=2))
    with server.start_cli("watch", "--json", "--count", 1, "--node", "n2", 31) as watch:
        assert "no node called n2 has sent a pulse" in watch.stderr.readline()
        server.upload(pulse(31, 1, "n2", nodes=2))
        assert json.loads(watch.stdout.readline())["node"] == "n2"


def test_watch_sums_a_large_job_and_names_the_outlier(server):
    server.upload(*(pulse(4, 1, f"n{i}", nodes=20, cpus=0 if i == 7 else 4) for i in range(1, 21)))
    line = json.loads(server.cli("watch", "--json", "--count", 1, 4).stdout)
    assert (line["node"], line["nodes"], line["cpus"], line["us"]) == (None, 20, 19 * 4, 25)
    assert line["outliers"] == [{"node": "n7", "field": "cpus", "value": 0, "median": 4}]
    assert "stands out: n7 cpus 0.0 (median 4.0)" in server.cli("watch", "--count", 1, 4).stdout


def test_watch_shows_trends(server):
    server.upload(pulse(5, 1, sent=1))
    with server.start_cli("watch", "--json", 5) as watch:
        watch.stdout.readline()
        server.upload(*(pulse(5, round, kind="final" if round == 41 else "pulse", sent=round ** 2)
                        for round in range(2, 42)))
        *_, before, last = (json.loads(line)["trends"] for line in watch.stdout)
    assert before["cpus"] is None
    assert (last["cpus"], last["tcp_tx_bytes_per_s"]) == ("stable", "rising")


def test_watch_ends_when_its_pipe_closes(server):
    server.upload(pulse(6, 1))
    with server.start_cli("watch", 6) as watch:
        watch.stdout.readline()
        watch.stdout.close()
        server.upload(pulse(6, 2))
        assert watch.wait(PATIENCE_S) == -signal.SIGPIPE


@pytest.mark.parametrize("command", ["watch", "report"])
def test_a_job_that_was_not_profiled_gets_one_line_of_advice(server, command):
    result = server.cli(command, 999, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert re.fullmatch("dcprof: no profile of job 999: .* add --dcprof .*\n", result.stderr)
