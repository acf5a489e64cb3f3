"""The time split describes the whole job, however it was launched, with default settings.

The workloads go by the wall clock, so their sleep is known. On a busy machine some of their
computing becomes waiting for a CPU, and the two are checked together.
"""
import re
import time

import pytest

from harness import wait_until

PYTHON = "/usr/bin/python3"


def shares(split):
    total = sum(seconds or 0 for seconds in split.values())
    return {name[:-2]: (seconds or 0) / total for name, seconds in split.items()}


def awake_s(split):
    return split["compute_s"] + split["kernel_s"] + split["cpu_wait_s"]


def cpu_s(profile):
    return profile["totals"]["cpu_user_s"] + profile["totals"]["cpu_system_s"]


def busy_cpus(profile):
    return {row["cpus"]: row["time_s"] for row in profile["concurrency"]}


# As torchrun does, under a name that is not a launcher's.
STARTS_RANKS = """
import os, subprocess, sys
ranks = [subprocess.Popen(sys.argv[1:], env={**os.environ, "RANK": str(rank), "WORLD_SIZE": "2",
                                             "TORCHELASTIC_RUN_ID": "none", "MASTER_PORT": "1"})
         for rank in range(2)]
sys.exit(max(rank.wait() for rank in ranks))
"""
WORK = "timed 1.5 compute"
MPIRUN = f"mpirun --oversubscribe --bind-to none -n 2 {WORK}"
WRAPPERS = {
    "a script": ["sh", "-c", f"{MPIRUN}; true"],
    "timeout": ["timeout", 50, *MPIRUN.split()],
    "time": ["bash", "-c", f"time {MPIRUN}"],
    "Python": [PYTHON, "-Sc", "import subprocess, sys; subprocess.run(sys.argv[1:])",
               *MPIRUN.split()],
    "a launcher of unknown name": [PYTHON, "-Sc", STARTS_RANKS, *WORK.split()],
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_is_not_a_rank(cluster, wrapper):
    profile = cluster.srun("-c2", *WRAPPERS[wrapper], dcprof="time,quiet").profile()
    assert [rank["comm"] for rank in profile["ranks"]] == ["timed"] * 2
    assert [launch["size"] for launch in profile["launches"]] == [2]
    assert shares(profile["totals"]["time"])["sleep"] < 0.03
    assert not [row for row in profile["series"]
                if row["scope"] == "rank" and row["launch"] != profile["launches"][0]["launch"]]


def test_torchrun_is_a_launcher_behind_its_shell_script(cluster):
    """Conda gives a program with a long path such a script."""
    (cluster.work / "starts_ranks.py").write_text(f"import time; time.sleep(1)\n{STARTS_RANKS}")
    (cluster.work / "torchrun").write_text(f'#!/bin/sh\nexec {PYTHON} -S starts_ranks.py "$@"\n')
    (cluster.work / "torchrun").chmod(0o755)
    profile = cluster.srun("-c2", "./torchrun", *WORK.split(), dcprof="time,quiet").profile()
    assert shares(profile["totals"]["time"])["sleep"] < 0.03


def test_tasks_are_not_asleep_while_slurm_starts_the_others(cluster):
    profile = cluster.srun("-N1", "-O", "-n100", "true", dcprof="time,quiet").profile()
    assert profile["totals"]["time"]["sleep_s"] < 100 * 0.005


SCRIPTS = {
    # The script's seconds awake and asleep, and then those of its ranks.
    "work, then a step": ("timed 2 compute; srun sleep 0.5", 2, 0, 0, 0.5),
    "sleep, then a step": ("sleep 1.5; srun timed 1 compute", 0, 1.5, 1, 0),
    "work beside a step": ("srun sleep 2.5 & timed 1 compute; wait", 1, 0, 0, 2.5),
    "work, then a launcher in its place": (
        f"exec {PYTHON} -Sc 'import os, time\nend = time.time() + 1.5\n"
        "while time.time() < end: pass\n"
        "os.execvp(\"mpirun\", [\"mpirun\", \"-n\", \"1\", \"sleep\", \"1\"])'", 1.5, 0, 0, 1),
}


@pytest.mark.parametrize("case", SCRIPTS)
def test_a_scripts_own_time_counts(cluster, case):
    script, *expected = SCRIPTS[case]
    profile = cluster.sbatch(script, dcprof="time,quiet").wait().profile()
    own, = (row["time"] for row in profile["scripts"] if row["step"] == "batch")
    rank, = (row["time"] for row in profile["ranks"])
    assert [awake_s(own), own["sleep_s"], awake_s(rank), rank["sleep_s"]] == \
        pytest.approx(expected, abs=0.3)
    assert awake_s(profile["totals"]["time"]) == pytest.approx(expected[0] + expected[2], abs=0.4)


# Each worker hashes in the first half of each second, or in its own half if they take turns.
HALF_ASLEEP = """
import hashlib, multiprocessing, sys, threading, time
kind, count, turns = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "turns"
data, start = bytes(1 << 14), time.monotonic() + 0.2
def work(number):
    for second in range(3):
        begin = start + second + (0.5 * number if turns else 0)
        time.sleep(max(0, begin - time.monotonic()))
        while time.monotonic() < begin + 0.5:
            hashlib.md5(data).digest()
    time.sleep(max(0, start + 3 - time.monotonic()))
new = threading.Thread if kind == "threads" else multiprocessing.Process
workers = [new(target=work, args=(number,)) for number in range(count)]
for worker in workers: worker.start()
for worker in workers: worker.join()
"""


@pytest.mark.parametrize("kind, count, manner, asleep_s", [
    ("threads", 2, "together", 1.7), ("processes", 2, "together", 1.7),
    ("threads", 200, "together", 1.7), ("processes", 8, "together", 1.7),
    ("threads", 2, "turns", 0.2)])
def test_workers_keep_their_sleep(cluster, kind, count, manner, asleep_s):
    profile = cluster.srun("-c2", PYTHON, "-Sc", HALF_ASLEEP, kind, count, manner,
                           dcprof="time,quiet").profile()
    split, busy = profile["totals"]["time"], busy_cpus(profile)
    # While strangers have the CPUs, samples cannot show how the workers' waits overlap.
    doubt_s = max(0, 3 - cpu_s(profile)) / 2
    assert split["sleep_s"] == pytest.approx(asleep_s, abs=0.3 + doubt_s)
    assert sum(busy.values()) == pytest.approx(sum(split.values()), abs=0.3)
    assert sum(cpus * seconds for cpus, seconds in busy.items()) == \
        pytest.approx(cpu_s(profile), rel=0.1, abs=0.4)
    if manner == "turns":
        assert busy.get(2, 0) < 0.3
    else:
        assert busy[0] >= asleep_s - 0.4


def test_steps_side_by_side_are_counted_together(cluster):
    job = cluster.sbatch("for _ in 1 2; do srun --exact -n1 timed 1.5 compute & done; wait",
                         "-N1", "-n2", dcprof="time,quiet").wait()
    profile = job.profile()
    busy = busy_cpus(profile)
    assert sum(busy.values()) == pytest.approx(profile["job"]["end"] - profile["job"]["start"],
                                               abs=0.2)
    assert sum(cpus * seconds for cpus, seconds in busy.items()) == \
        pytest.approx(cpu_s(profile), rel=0.1, abs=0.3)
    assert max(busy_cpus(job.profile(0))) == 1


def test_the_sampler_keeps_no_step_with_a_periodic_program(cluster):
    """A sampler in step sees one half only. Chance gives an error of 4 points, or so."""
    jobs = [cluster.start_srun("--mpi=pmix", "mpi_periodic", hz, 5, dcprof="time,quiet")
            for hz in (49, 98)]
    for job in jobs:
        split = job.wait().profile()["totals"]["time"]
        assert split["mpi_s"] / (split["mpi_s"] + split["compute_s"]) == \
            pytest.approx(0.52, abs=0.2)


def test_suspension_is_named_and_left_out(cluster):
    spin = "import time\nprint(flush=True)\nwhile time.process_time() < 2.5: pass"
    step = cluster.start_srun(PYTHON, "-Sc", spin, dcprof="time,quiet,interval=1")
    script = cluster.sbatch("echo; for _ in $(seq 40); do sleep 0.1; done", dcprof="time,quiet")
    step.command.process.stdout.readline()
    wait_until(lambda: script.output, "the script to start")

    cluster.run("scontrol", "suspend", f"{step.id},{script.id}", user="root")
    asked = time.monotonic()
    wait_until(lambda: (so_far := step.profile_so_far()) and so_far["job"]["suspended_s"] > 3,
               "the suspension to show")
    cluster.run("scontrol", "resume", f"{step.id},{script.id}", user="root")
    suspended_s = time.monotonic() - asked

    computed, slept = step.wait().profile(), script.wait().profile()
    for profile in computed, slept:
        job = profile["job"]
        # Slurm lets a job run on for two seconds after it has warned it.
        assert suspended_s - 2.7 <= job["suspended_s"] <= suspended_s + 0.7
        assert sum(profile["totals"]["time"].values()) == \
            pytest.approx(job["end"] - job["start"] - job["suspended_s"], abs=0.3)
    assert computed["totals"]["time"]["sleep_s"] < 0.3
    assert slept["totals"]["time"]["sleep_s"] == pytest.approx(4, abs=0.5)
    assert re.search(r"suspended \d", cluster.run("dcprof", "report", step.id).stdout)


def test_a_job_that_stops_itself_is_not_suspended(cluster):
    profile = cluster.srun("sh", "-c", "(sleep 1; kill -CONT $$) & kill -STOP $$",
                           dcprof="time,quiet").profile()
    assert profile["job"]["suspended_s"] == 0
    assert profile["totals"]["time"]["sleep_s"] == pytest.approx(1, abs=0.2)
