"""dcprof capture on a veth pair in a network namespace of the test's own."""
import json
import os
import signal
import subprocess
import sys

import pytest

from harness import BIN, PATIENCE_S, ROOT, wait_until

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="namespaces and capturing need root")

# Sends 64-byte frames, each with 10 new bytes, in turn on 32 connections and in both directions.
SENDER = """
import socket, sys
from packets import frame, ip_packet
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
link.bind(("near", 0))
for i in range(int(sys.argv[1]), int(sys.argv[2])):
    ends = [("10.9.0.1", 2000 + i % 32), ("10.9.0.2", 80)]
    link.send(frame(ip_packet(*ends[::1 if i % 64 < 32 else -1], i // 64 * 10, size=10)))
"""


class Wire:
    def __init__(self):
        self.holder = subprocess.Popen(
            ["unshare", "--net", "sh", "-ec", "ip link add near type veth peer far;"
             "ip link set near up; ip link set far up; echo ready; read -r _"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.holder.stdout.readline() == "ready\n"
        self.inside = ["nsenter", f"--net=/proc/{self.holder.pid}/ns/net"]
        self.capture = None
        wait_until(lambda: b"state UP" in self.run("ip", "link", "show", "near",
                                                   capture_output=True).stdout, "the link")

    def run(self, *argv, **options):
        return subprocess.run([*self.inside, *map(str, argv)], timeout=PATIENCE_S, **options)

    def send(self, first, end):
        self.run(sys.executable, "-c", SENDER, first, end, cwd=ROOT / "tests", check=True)

    def start(self, *options):
        self.capture = subprocess.Popen(
            [*self.inside, BIN / "dcprof", "capture", "--json", "--filter", "tcp", *options, "far"],
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert "capturing on far" in self.capture.stderr.readline()

    def tell(self, number):
        self.capture.send_signal(number)
        return self.capture.stderr.readline()

    def result(self, status=0):
        output, messages = self.capture.communicate(timeout=PATIENCE_S)
        assert self.capture.returncode == status, messages
        return json.loads(output)

    def close(self):
        for process in filter(None, [self.capture, self.holder]):
            process.kill()
            process.communicate()


@pytest.fixture
def wire():
    made = Wire()
    yield made
    made.close()


@pytest.mark.parametrize("threads", [1, 3])
def test_counts_and_connections_survive_a_pause(wire, threads):
    wire.start("--threads", str(threads))
    wire.send(0, 640)
    assert "paused after 640 packets" in wire.tell(signal.SIGUSR1)
    wire.send(640, 960)
    assert "resumed after 640 packets" in wire.tell(signal.SIGUSR2)
    wire.send(960, 1280)
    wire.capture.send_signal(signal.SIGINT)

    profile = wire.result()
    rows = profile["capture_threads"]
    assert [row["dropped"] for row in rows] == [0] * threads
    assert sum(row["accepted"] for row in rows) == profile["totals"]["packets"] == 960
    assert sum(row["accepted"] > 0 for row in rows) >= min(threads, 2)
    assert [(row["tx_bytes"], row["rx_bytes"])
            for row in profile["connections"]] == [(150, 150)] * 32


def test_every_packet_is_accepted_or_dropped(wire):
    wire.start("--threads", "2", "--buffer", "1")
    wire.capture.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, wire.capture.pid, os.WSTOPPED)
    wire.send(0, 30_000)
    wire.capture.send_signal(signal.SIGCONT)
    assert "paused" in wire.tell(signal.SIGUSR1)
    assert "resumed" in wire.tell(signal.SIGUSR2)
    wire.capture.send_signal(signal.SIGTERM)

    profile = wire.result()
    accepted, dropped = (sum(row[name] for row in profile["capture_threads"])
                         for name in ("accepted", "dropped"))
    assert accepted + dropped == 30_000
    assert profile["quality"]["lost_events"] == dropped > 0


def test_it_ends_by_itself_at_a_count_or_a_duration(wire):
    wire.start("--count", "64")
    wire.send(0, 64)
    assert wire.result()["totals"]["tcp_tx_bytes"] == 640
    wire.start("--duration", "0.1")
    assert wire.result()["totals"]["packets"] == 0


def test_losing_the_interface_keeps_what_was_captured(wire):
    wire.start()
    wire.send(0, 64)
    assert "paused" in wire.tell(signal.SIGUSR1)
    wire.run("ip", "link", "delete", "near", check=True)
    wire.capture.send_signal(signal.SIGUSR2)
    profile = wire.result(status=1)
    assert (profile["state"], profile["totals"]["packets"]) == ("partial", 64)


@pytest.mark.parametrize("before, words, cause", [
    ([], ["absent0"], "no such interface"),
    ([], ["--filter", "port nonsense(", "far"], "cannot use the filter"),
    (["setpriv", "--bounding-set=-net_raw"], ["far"], "needs root or CAP_NET_RAW"),
])
def test_a_failure_names_its_cause(wire, before, words, cause):
    result = wire.run(*before, BIN / "dcprof", "capture", *words, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr
