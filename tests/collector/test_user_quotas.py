"""One user's many steps, each within its own quota, leave room for another user's."""
import os

import pytest

from collector_client import IO_AND_SYSCALLS, LAYER_NET, ROOM_FOR_FILES, Step, finish, start
from file_profiles import pick
from internals import constant
from local_run import NOBODY

FILE_LAYERS = {"layers": IO_AND_SYSCALLS, "exact": True}
HOLD_FILES = """
import os, sys
for _ in range(int(sys.argv[1])):
    os.open("/etc/group", os.O_RDONLY)
print(flush=True)
sys.stdin.read()
"""
HOLD_A_CONNECTION = """
import socket, sys
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
client.send(bytes(700))
peer = server.accept()[0]
peer.recv(700)
print()
sys.stdin.read()
"""


@pytest.fixture
def collector(make_collector):
    return make_collector(first_checkpoint_s=3600)


def assert_whole(part):
    assert not part["quality"].get("blind_spots") and part["quality"]["lost_events"] == 0


def hold_files(collector, uids):
    """A step for each. Each is read before the next begins, so only the table's size stops them."""
    flooders = [Step(collector, job, uid=uid, **FILE_LAYERS) for job, uid in enumerate(uids)]
    for flooder in flooders:
        holder = flooder.add_task("/usr/bin/python3", "-Sc", HOLD_FILES, ROOM_FOR_FILES // 16)
        start(holder).stdout.readline()
        Step(collector, 100).end()
    return flooders


def test_many_users_together_lose_names_of_files_but_no_figures(collector):
    last = hold_files(collector, range(NOBODY - 36, NOBODY))[-1].end()
    assert "too many open" in str(last["quality"]["blind_spots"])
    assert last["quality"]["lost_events"] == 0
    assert sum(row["opens"] for row in last["mounts"]) >= ROOM_FOR_FILES // 16


def test_steps_that_hold_files(collector):
    flooders = hold_files(collector, [0] * 36)
    neighbour = Step(collector, 200, uid=NOBODY, **FILE_LAYERS)
    finish(start(neighbour.add_task("cat", "/etc/passwd")))
    spared = neighbour.end()
    assert_whole(spared)
    assert [row["read_bytes"] for row in spared["files"] if row["path"] == "/etc/passwd"] == [
        os.path.getsize("/etc/passwd")]
    assert "too many open" in str(flooders[-1].end()["quality"]["blind_spots"])


def test_steps_that_hold_sockets(collector):
    flooders = [Step(collector, job) for job in range(1, 5)]
    for flooder in flooders:
        floods = [start(flooder.add_task(
            "unshare", "--net", "sh", "-c",
            "ip link set lo up; exec tcp_prefork 127.0.0.1 1 950 10 hold")) for _ in range(9)]
        assert all(task.stdout.readline() == b"holding\n" for task in floods)

    neighbour = Step(collector, 200, uid=NOBODY)
    task = start(neighbour.add_task("/usr/bin/python3", "-uSc", HOLD_A_CONNECTION))
    task.stdout.readline()
    spared = neighbour.end()
    assert_whole(spared)
    assert pick(spared["totals"], "open_connections", "tcp_tx_bytes", "tcp_rx_bytes") == [
        2, 700, 700]
    assert "Too many connections" in str(flooders[-1].end()["quality"]["blind_spots"])


def test_steps_that_fill_the_ring_while_the_collector_is_held_up(collector):
    flooders = [Step(collector, job) for job in range(1, 37)]
    floods = [step.add_task("sh", "-c", "for i in $(seq 120); do /bin/true; done")
              for step in flooders]
    neighbour = Step(collector, 200, layers=LAYER_NET, uid=NOBODY)
    task = neighbour.add_task("sh", "-c", "/bin/true; /bin/true; :")

    collector.finish_while_frozen([*floods, task])

    spared = neighbour.end()
    assert_whole(spared)
    assert [row["comm"] for row in spared["processes"]].count("true") == 2
    assert flooders[-1].end()["quality"]["lost_events"] > 0


def test_steps_that_take_the_slots(collector):
    most = constant("daemon/collector/quota.c", "MAX_STEPS_PER_USER")
    steps = [Step(collector, job, layers=0) for job in range(most + 1)]
    assert {step.refusal for step in steps[:-1]} == {""}
    assert f"{most} of your steps" in steps[-1].refusal
    assert Step(collector, most + 1, layers=0, uid=NOBODY).refusal == ""
    steps[0].end()
    assert Step(collector, most + 2, layers=0).refusal == ""
