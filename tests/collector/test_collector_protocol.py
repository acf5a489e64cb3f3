"""The collector as the plugin and the reporter see it, and under floods."""
import os
import socket
import subprocess
import sys

import pytest

from collector_client import STEP_END, TASK_BEGIN, Step, TaskBegin, finish, header, start
from harness import BIN, PATIENCE_S, wait_until
from local_run import NOBODY, by_name

CAP_PERFMON, CAP_BPF = 38, 39


def test_open_connections_show_in_pulses_and_checkpoints_and_count_once(make_collector):
    collector = make_collector(first_checkpoint_s=0.2, max_checkpoint_gap_s=0.2)
    step = Step(collector, 1, interval_s=0.1)
    task = start(step.add_task("tcp_prefork", "127.0.0.1", 2, 1, 1000, "hold"))
    assert task.stdout.readline() == b"holding\n"

    def next_with_all_bytes(kind):
        part = step.next_part(kind)
        return part["totals"]["tcp_tx_bytes"] == part["totals"]["tcp_rx_bytes"] == 4500 and part

    pulse = wait_until(lambda: next_with_all_bytes("pulse"))
    assert pulse["nodes"][0]["open_connections"] == 6 and not pulse.get("processes")
    checkpoint = step.next_part("checkpoint")
    assert [row["open"] for row in checkpoint["connections"]] == [True] * 6
    assert by_name(checkpoint)["worker2"]["tcp_rx_bytes"] == 2000

    finish(task)
    totals = step.end()["totals"]
    assert (totals["tcp_tx_bytes"], totals["tcp_rx_bytes"]) == (4500, 4500)
    assert (totals["accepts"], totals["closes"], totals["open_connections"]) == (3, 6, 0)
    rounds = [part["part"]["round"] for part in collector.parts]
    assert rounds == sorted(set(rounds)) and collector.parts[0]["part"]["kind"] == "lost"


def test_a_daemon_is_counted_up_to_the_end_of_its_step_and_in_no_later_one(make_collector):
    collector = make_collector()
    first = Step(collector, 1)
    task = start(first.add_task("tcp_prefork", "127.0.0.1", 1, 1, 1000, "hold"))
    task.stdout.readline()
    final = first.end()
    assert (final["totals"]["tcp_rx_bytes"], final["totals"]["open_connections"]) == (1500, 2)
    assert all("end" not in process for process in final["processes"])

    second = Step(collector, 2)
    finish(task)
    totals = second.end()["totals"]
    assert (totals["process_count"], totals["tcp_events"]) == (0, 0)


def test_floods_keep_totals_exact_and_spare_other_steps(make_collector):
    """The collector is frozen meanwhile, so its ring is certain to fill."""
    collector = make_collector()
    flooder, neighbour = Step(collector, 1), Step(collector, 2)
    floods = [flooder.add_task("tcp_prefork", "127.0.0.1", 1, 3000, 10, "close"),
              flooder.add_task("fork_flood", 1000, 10, 100)]
    bystander = neighbour.add_task("tcp_prefork", "127.0.0.1", 2, 1, 1000, "close")
    collector.finish_while_frozen([*floods, bystander])

    flooded = flooder.end()
    totals = flooded["totals"]
    assert (totals["connects"], totals["accepts"], totals["closes"]) == (3000, 3000, 6000)
    assert totals["tcp_tx_bytes"] == totals["tcp_rx_bytes"] == 3000 * 15
    assert (totals["process_count"], totals["write_bytes"]) == (3 + 1001, 1000 * 100)
    assert flooded["quality"]["lost_events"] > 0 and flooded["quality"]["blind_spots"]
    assert flooded["ranks"][0]["lower_bound"]

    spared = neighbour.end()
    assert spared["quality"]["lost_events"] == 0
    assert by_name(spared)["worker2"]["tcp_rx_bytes"] == 2000


def test_connections_beyond_the_quota_are_owned_up_to_and_count_when_they_close(make_collector):
    collector = make_collector(first_checkpoint_s=0.5, max_checkpoint_gap_s=0.5)
    step = Step(collector, 1)
    tasks = [start(step.add_task("unshare", "--net", "sh", "-c",
                                 "ip link set lo up; tcp_prefork 127.0.0.1 1 950 10 hold"))
             for _ in range(9)]
    for task in tasks:
        assert task.stdout.readline() == b"holding\n"
    wait_until(lambda: "Too many connections" in str(step.next_part("checkpoint")["quality"]))

    for task in tasks:
        finish(task)
    final = step.end()
    assert final["totals"]["tcp_tx_bytes"] == final["totals"]["tcp_rx_bytes"] == 9 * 950 * 15
    assert final["totals"]["closes"] == 9 * 950 * 2
    assert "Too many connections" not in str(final["quality"])


def test_processes_beyond_the_quota_count_in_their_parent(make_collector):
    step = Step(make_collector(max_processes=1), 1)
    finish(start(step.add_task("fork_flood", 20, 20, 100)))
    final = step.end()
    [parent] = final["processes"]
    assert (parent["process_count"], parent["write_bytes"]) == (21, 2000)
    assert final["quality"]["lost_events"] == 20


def test_a_reporter_that_does_not_read_holds_nothing_up_and_loses_no_final_part(make_collector):
    collector = make_collector(linger_s=0)
    keeper = Step(collector, 0)
    for job in range(1, 301):
        step = Step(collector, job)
        assert step.refusal == ""
        step.socket.send(header(STEP_END))
    keeper.socket.send(header(STEP_END))
    ended = {collector.next_part(None, "final")["job"]["id"] for _ in range(301)}
    assert ended == set(range(301))
    assert collector.process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("cause", ["told to stop", "slurmstepd died"])
def test_a_step_that_breaks_off_has_a_checkpoint_and_says_why(make_collector, cause):
    collector = make_collector(linger_s=0)
    step = Step(collector, 1)
    finish(start(step.add_task("fork_flood", 1, 1, 123)))
    if cause == "told to stop":
        collector.process.terminate()
    else:
        step.socket.close()
    assert step.next_part("checkpoint")["totals"]["write_bytes"] == 123
    assert cause in step.next_part("lost")["quality"]["blind_spots"][0]
    assert collector.process.wait(PATIENCE_S) == 0


def test_a_step_that_breaks_off_before_any_task_has_no_figures(make_collector):
    collector = make_collector()
    Step(collector, 1).socket.close()
    while "gave up" not in collector.next_part(1, "lost")["quality"]["blind_spots"][0]:
        pass
    assert {part["part"]["kind"] for part in collector.parts} <= {"lost", "pulse"}


def test_it_keeps_two_capabilities_and_talks_to_root_alone(make_collector):
    collector = make_collector()
    assert Step(collector, 1).refusal == ""
    assert int(collector.status("CapPrm"), 16) == 1 << CAP_BPF | 1 << CAP_PERFMON
    assert collector.status("NoNewPrivs") == "1"

    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        subprocess.run([sys.executable, "-c", "import os, socket; "
                        f"os.setuid({NOBODY}); "
                        f"socket.socket(fileno=0).connect({collector.listener.getsockname()!r})"],
                       stdin=client, check=True)
        client.settimeout(PATIENCE_S)
        assert client.recv(1) == b""


def test_bad_messages_are_refused_with_a_reason(make_collector):
    collector = make_collector()
    assert "did not expect" in Step(collector, 2).ask(header(TASK_BEGIN))
    with open(os.devnull) as no_task:
        message = TaskBegin(header=header(TASK_BEGIN), rank=0)
        assert "cannot follow" in Step(collector, 3).ask(message, [no_task.fileno()])

    # Only a new collector can serve a new plugin, so this one does not linger.
    assert "version 99" in Step(collector, 1, version=99).refusal
    wait_until(lambda: collector.process.poll() is not None, "the collector to leave")


def test_started_by_hand_it_says_what_starts_it():
    result = subprocess.run([BIN / "dcprof-collector", "--config", os.devnull],
                            capture_output=True, text=True)
    assert result.returncode == 1 and "dcprofd starts this program" in result.stderr
