"""Advice on CPUs and workers fits real jobs, and is safe to follow."""
import os

import pytest

PYTHON = "/usr/bin/python3"
CPU_RULES = {"serial_code", "idle_cores", "starved_main", "process_churn", "low_cpu_use"}


@pytest.fixture
def advice(findings_under):
    """A profile's findings on CPUs, with the thresholds lowered only for the length of a run."""
    def evaluate(profile):
        findings = findings_under(profile, allocation_seconds=1, min_sampled_seconds=0.1)
        return {rule: finding for rule, finding in findings.items() if rule in CPU_RULES}
    return evaluate


def run(cluster, *arguments):
    return cluster.srun(*arguments, dcprof="time,quiet").profile()


PRELUDE = """
import multiprocessing, sys, time
def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
"""

# Forty batches take the main process 10 ms each, and its worker 50 ms.
LOADER = PRELUDE + """
def load(queue, how):
    for _ in range(40):
        {"computes": compute, "waits": time.sleep}[how](0.05)
        queue.put(None)
if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[2])
    queue = context.SimpleQueue()
    worker = context.Process(target=load, args=(queue, sys.argv[1]))
    worker.start()
    for _ in range(40):
        queue.get()
        compute(0.01)
    worker.join()
"""


@pytest.mark.parametrize("worker, start", [("computes", "fork"), ("waits", "fork"),
                                           ("waits", "forkserver")])
def test_a_loader_is_the_one_finding(cluster, advice, worker, start):
    (cluster.work / "loader.py").write_text(LOADER)
    found = advice(run(cluster, "-c2", PYTHON, "-S", "loader.py", worker, start))
    assert list(found) == ["starved_main"]
    assert found["starved_main"]["options"] == []
    assert "num_workers" not in found["starved_main"]["advice"]
    if worker == "waits":
        assert "wait for their data" in found["starved_main"]["advice"]


SERIAL = {
    "joined children": [PYTHON, "-Sc", PRELUDE + """
for _ in range(4):
    compute(0.1)
    child = multiprocessing.Process(target=compute, args=(0.3,))
    child.start()
    child.join()
"""],
    "a pool that takes turns with its caller": [PYTHON, "-Sc", PRELUDE + """
with multiprocessing.Pool(1) as pool:
    for _ in range(10):
        compute(0.05)
        pool.apply(compute, (0.1,))
"""],
}


@pytest.mark.parametrize("case", SERIAL)
def test_work_done_in_turns_is_serial_and_no_loader(cluster, advice, case):
    found = advice(run(cluster, "-c4", *SERIAL[case]))
    assert list(found) == ["serial_code"]
    assert found["serial_code"]["options"] == ["--cpus-per-task=1"]
    assert found["serial_code"]["seconds_lost"] is None
    assert found["serial_code"]["core_seconds_freed"] >= 3 * 1.5


@pytest.mark.parametrize("loop", ["x=$(echo $i)", "/bin/true"])
def test_serial_forks_are_named(cluster, advice, loop):
    found = advice(run(cluster, "bash", "-c", f"for i in $(seq 2000); do {loop}; done"))
    assert list(found) == ["process_churn"]
    assert found["process_churn"]["evidence"]["count"] == pytest.approx(2000, abs=10)
    assert "more CPUs cannot help" in found["process_churn"]["advice"]


def test_advice_on_a_scripts_tasks_can_be_followed(cluster, advice):
    first = advice(cluster.sbatch("timed 1.2 compute", "-N1", "-n4", dcprof="time,quiet")
                   .wait().profile())
    assert first["serial_code"]["options"] == ["--ntasks=1"]
    again = cluster.sbatch("timed 1.2 compute", "-N1", "-n4", *first["serial_code"]["options"],
                           dcprof="time,quiet").wait().profile()
    assert (again["job"]["outcome"], again["job"]["cpus"], advice(again)) == ("completed", 1, {})


def test_one_thread_fills_a_core_of_two(make_cluster, advice):
    cluster = make_cluster(nodes=1, slurm=[
        "SelectTypeParameters=CR_Core",
        "NodeName=n1 Sockets=1 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=16000"])
    one_core = run(cluster, "-n1", "-c1", "timed", 1.2, "compute")
    assert (one_core["job"]["cpus"], advice(one_core)) == (2, {})
    four_cores = advice(run(cluster, "-n1", "-c8", "timed", 1.2, "compute"))
    assert "one of its 4 cores" in four_cores["serial_code"]["message"]


def test_a_script_whose_threads_share_a_cpu_is_told_so(cluster):
    cpu = min(os.sched_getaffinity(0))
    script = f"for _ in 1 2 3 4; do taskset -c {cpu} timed 1.5 compute & done; wait"
    profile = cluster.sbatch(script, "-c2", dcprof="time,node,quiet").wait().profile()
    finding, = (row for row in profile["findings"] if row["id"] == "shared_cores")
    assert f"share CPU {cpu}" in finding["message"]
