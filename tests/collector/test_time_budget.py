"""The time layer within its budget: without the scheduler's hooks, and at a falling rate."""
import json
import subprocess

import pytest

from collector_client import LAYER_TIME, Collector, Step, finish, start
from harness import WORKLOADS, wait_until
from local_run import environment

RUN_S = 2
TOLERANCE = 0.03
GPU_WAIT = f"library={WORKLOADS}/libcuda.so.1"
BLOCKERS = {
    "sleeper": ["sleep", "sleep", "compute"],
    "fsync": ["fsync", "sleep", "network"],
    "idle helpers": ["helpers", "sleep", "network"],
}


@pytest.fixture
def make_collector(tmp_path, monkeypatch):
    made = []
    monkeypatch.chdir(tmp_path)

    def make(governor, sampling=""):
        made.append(Collector(tmp_path, f"[governor]\n{governor}\n"
                                        f"[sampling]\nrate_hz = 997\n{sampling}"))
        return made[-1]
    yield make
    for collector in made:
        collector.close()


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


def test_a_bystanders_storm_sends_the_hooks_away_and_known_callers_stay_known(make_collector):
    collector = make_collector("scheduler_budget_percent = 0\nscheduler_burst_s = 0.02")
    before_s, step = stolen_s(), Step(collector, 1, layers=LAYER_TIME, interval_s=0.1)
    with_hooks = collector.count_links()
    task = start(step.add_task("timed", RUN_S, GPU_WAIT, "sleep"))
    while step.next_part("pulse")["totals"].get("time", {}).get("gpu_wait_s", 0) < 0.15:
        pass

    wait_until(lambda: subprocess.run(["pipe_ping_pong", "20000"], env=environment(), check=True)
               and collector.count_links() <= with_hooks - 2, "the hooks to go")
    truth = truth_of(task)
    assert_split_is_true(step.end(), truth, stolen_s() - before_s)


def test_the_hooks_return_after_a_storm(make_collector):
    collector = make_collector("scheduler_budget_percent = 2\nscheduler_burst_s = 0.02")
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


def test_samples_at_a_lower_rate_weigh_more(make_collector):
    collector = make_collector("", "full_rate_s = 0.3")
    step = Step(collector, 1, layers=LAYER_TIME)
    task = start(step.add_task("sh", "-c", "timed 0.3 kernel; timed 1.2 compute"))
    in_kernel, computing = (json.loads(line)["time"] for line in task.communicate()[0].splitlines())
    cpu_s = {row["name"]: row["cpu_s"] for row in step.end()["libraries"]}

    # Unweighted, the first program would have half of the samples.
    true_share = in_kernel["kernel_s"] / (in_kernel["kernel_s"] + computing["compute_s"])
    assert cpu_s["[kernel]"] / sum(cpu_s.values()) == pytest.approx(true_share, abs=0.15)
