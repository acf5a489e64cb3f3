"""The time layer within its budget: without the scheduler's hooks, and at a falling rate."""
import itertools
import json
import subprocess
import sys
import time

import pytest

from collector_client import CPUS, LAYER_TIME, Step, finish, start
from harness import PATIENCE_S, WORKLOADS, wait_until
from internals import constant
from local_run import environment

RUN_S = 2
TOLERANCE = 0.05
GPU_WAIT = f"library={WORKLOADS}/libcuda.so.1"
BLOCKERS = {
    "sleeper": ["sleep", "sleep", "compute"],
    "fsync": ["fsync", "sleep", "network"],
    "idle helpers": ["helpers", "sleep", "network"],
}


@pytest.fixture
def make_collector(make_collector, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda governor, sampling="": make_collector(
        f"[governor]\n{governor}\n[sampling]\nrate_hz = 997\n{sampling}")


def stolen_s():
    with open("/proc/stat") as lines:
        return int(next(lines).split()[8]) / 100


def truth_of(task):
    return json.loads(task.communicate()[0])["time"]


def assert_split_is_true(part, truth, slack_s):
    """Each share is checked from below, since they add up to the wall time."""
    rank = part["ranks"][0]
    wall_s = rank["end"] - rank["start"]
    assert sum(rank["time"].values()) == pytest.approx(wall_s, rel=0.01)
    for share, seconds in truth.items():
        assert rank["time"][share] >= seconds - TOLERANCE * wall_s - slack_s, \
            f"{share}: {rank['time']} against {truth}"


def doubts(part):
    return any("switched too often" in spot for spot in part["quality"].get("blind_spots", []))


def test_waits_are_told_apart_without_the_hooks(make_collector):
    collector, before_s = make_collector("scheduler_burst_s = 0"), stolen_s()
    jobs = [*BLOCKERS.values(), [GPU_WAIT]]
    steps = [Step(collector, job, layers=LAYER_TIME, interval_s=0.5) for job in range(len(jobs))]
    tasks = [start(step.add_task("timed", RUN_S, *phases)) for step, phases in zip(steps, jobs)]
    truths = [truth_of(task) for task in tasks]
    *parts, unseen_caller = [step.end() for step in steps]

    for part, truth in zip(parts, truths):
        assert_split_is_true(part, truth, stolen_s() - before_s)
        assert not doubts(part)
    assert doubts(unseen_caller)


def pulses(step):
    """Ends only if the test has failed."""
    for _ in range(PATIENCE_S * 10):
        yield step.next_part("pulse")
    pytest.fail("the awaited pulse did not come")


def gpu_wait_s(part):
    return part["totals"].get("time", {}).get("gpu_wait_s", 0)


def test_a_bystanders_storm_sends_the_hooks_away_and_known_callers_stay_known(make_collector):
    collector = make_collector("scheduler_budget_percent = 0\nscheduler_burst_s = 0.02")
    step = Step(collector, 1, layers=LAYER_TIME, interval_s=0.1)
    with_hooks = collector.count_links()
    start(step.add_task("timed", 1000, GPU_WAIT, "sleep"))
    next(part for part in pulses(step) if gpu_wait_s(part) > 0.15)

    wait_until(lambda: subprocess.run(["pipe_ping_pong", "20000"], env=environment(), check=True)
               and collector.count_links() <= with_hooks - 2, "the hooks to go")
    gone = time.time()
    first = next(part for part in pulses(step) if part["job"]["updated"] > gone + 0.1)
    assert not doubts(next(part for part in pulses(step)
                           if gpu_wait_s(part) > gpu_wait_s(first) + 0.3))


def test_a_poll_that_the_hooks_never_saw_is_in_doubt(make_collector):
    step = Step(make_collector("scheduler_burst_s = 0"), 1, layers=LAYER_TIME, interval_s=0.1)
    start(step.add_task(sys.executable, "-c", "import socket; "
                        "s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(1000); s.recv(1)"))
    assert any(map(doubts, pulses(step)))


def test_a_flood_of_threads_leaves_room_to_watch_a_neighbours_waits(make_collector):
    """A thread that finds no room is never sampled off the CPU, so all its waits count as sleep."""
    collector = make_collector("scheduler_burst_s = 0")
    more_than_fit = 50 + constant("daemon/collector/time/sampler.c",
                                  f"SAMPLED_THREADS_BASE + SAMPLED_THREADS_PER_CPU * {CPUS}")
    flooder = Step(collector, 1, layers=LAYER_TIME)
    flood = start(flooder.add_task(sys.executable, "-Sc", f"""
import _thread, time
_thread.stack_size(1 << 16)
for _ in range({more_than_fit}):
    _thread.start_new_thread(time.sleep, (1000,))
print(flush=True)
time.sleep(1000)"""))
    flood.stdout.readline()
    neighbour = Step(collector, 2, layers=LAYER_TIME, interval_s=0.1)
    start(neighbour.add_task("timed", 1000, "network"))
    assert any(part["totals"].get("time", {}).get("network_s", 0) > 0.3
               for part in pulses(neighbour))


def test_the_hooks_return_after_a_storm(make_collector):
    collector = make_collector("scheduler_budget_percent = 0.5\nscheduler_burst_s = 0.01")
    step = Step(collector, 1, layers=LAYER_TIME)
    with_hooks = collector.count_links()
    storm = start(step.add_task("pipe_ping_pong", 10**9))
    wait_until(lambda: collector.count_links() <= with_hooks - 2, "the hooks to go")
    storm.kill()
    wait_until(lambda: collector.count_links() >= with_hooks, "the hooks to return")


def test_exact_holds_the_hooks_on_and_their_cost_is_reported(make_collector):
    collector, costs_s = make_collector("scheduler_burst_s = 0", "rate_hz = 1"), {}
    for exact in (False, True):
        step = Step(collector, 1, layers=LAYER_TIME, exact=exact)
        finish(start(step.add_task("pipe_ping_pong", 30000)))
        part = step.end()
        costs_s[exact] = part["quality"]["overhead_percent"] / 100 * \
            (part["job"]["end"] - part["job"]["start"])
    # No processor runs two hooks and reads its clock thrice in 30 ns.
    assert costs_s[True] > 60000 * 30e-9 > costs_s[False] >= 0


def test_the_timers_slow_down_as_a_step_ages(make_collector):
    def cost_s(part):
        percent, job = part["quality"]["overhead_percent"], part["job"]
        return percent / (100 + percent) * (job["updated"] - job["start"])

    step = Step(make_collector("scheduler_burst_s = 0", "full_rate_s = 1"), 1, layers=LAYER_TIME,
                interval_s=0.3)
    highest = slow_pulses = 0
    for before, after in itertools.pairwise(pulses(step)):
        rate = (cost_s(after) - cost_s(before)) / \
            (after["job"]["updated"] - before["job"]["updated"])
        highest = max(highest, cost_s(after) / (after["job"]["updated"] - after["job"]["start"]))
        slow_pulses = slow_pulses + 1 if rate < highest / 3 else 0
        if slow_pulses == 4:
            return


def test_samples_at_a_lower_rate_weigh_more(make_collector):
    collector = make_collector("", "full_rate_s = 0.3")
    step = Step(collector, 1, layers=LAYER_TIME)
    task = start(step.add_task("sh", "-c", "timed 0.3 kernel; timed 1.2 compute"))
    in_kernel, computing = (json.loads(line)["time"] for line in task.communicate()[0].splitlines())
    cpu_s = {row["name"]: row["cpu_s"] for row in step.end()["libraries"]}

    # Unweighted, the first program would have half of the samples.
    true_share = in_kernel["kernel_s"] / (in_kernel["kernel_s"] + computing["compute_s"])
    assert cpu_s["[kernel]"] / sum(cpu_s.values()) == pytest.approx(true_share, abs=0.15)
