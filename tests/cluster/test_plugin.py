"""The flag, the environment, the closing lines, and jobs that end badly."""
import re
import signal

import pytest

from harness import wait_until

ALL_LAYERS = ["io", "net", "node", "syscalls", "time"]


@pytest.fixture(scope="module", autouse=True)
def overdue_job(cluster):
    """Slurm looks at time limits only every 30 s, which the other tests use."""
    job = cluster.sbatch("srun sh -c 'touch overdue.$SLURM_PROCID; exec sleep 1000'", "-N2",
                         dcprof="net")
    wait_until(lambda: len(list(cluster.work.glob("overdue.?"))) == 2)
    cluster.run("scontrol", "update", f"JobId={job.id}", "EndTime=now+2", user="root")
    return job


def assert_ended_by_slurm(profile):
    assert profile["state"] == "complete" and len(profile["ranks"]) == 2
    assert profile["job"]["exit_code"] in (128 + signal.SIGTERM, 128 + signal.SIGKILL)


def has_summary(stderr):
    return len(re.findall(r"^dcprof: .*\n  ", stderr, re.MULTILINE)) == 1


def test_summary_goes_to_stderr_and_leaves_output_and_status_alone(cluster):
    job = cluster.srun("-N2", "-n3", "-c2", "--time=7", "--mem=300", "--account=physics", "sh",
                       "-c", "echo out; exit $SLURM_PROCID", check=False)
    assert (job.stdout, job.returncode) == ("out\n" * 3, 2)
    assert has_summary(job.stderr) and f"dcprof report {job.id}.0" in job.stderr
    profile = job.profile()
    expected = {"cluster": "sandbox", "id": job.id, "step": "0", "uid": 2001, "user": "user1",
                "name": job.name, "partition": "main", "account": "physics", "exit_code": 2,
                "node_count": 2, "task_count": 3, "cpus": 6, "memory_bytes": 600 << 20,
                "time_limit_s": 420, "restart_count": 0, "array_job_id": None, "het_job_id": None}
    assert {key: profile["job"][key] for key in expected} == expected
    assert (profile["state"], profile["quality"]["layers"]) == ("complete", ALL_LAYERS)


@pytest.mark.parametrize("command", ["srun", "salloc", "sbatch"])
@pytest.mark.parametrize("words, complaint", [
    (["{}", "--dcprof=net,sycalls"], "--dcprof: unknown word 'sycalls'; did you mean 'syscalls'?"),
    (["DCPROF=interval=0", "{}"], "DCPROF: interval takes from 0.1 to 3600 seconds"),
])
def test_a_wrong_list_is_refused_at_submission(cluster, command, words, complaint):
    result = cluster.run("env", *[word.format(command) for word in words], "-J", "refused",
                         *(["--wrap=true"] if command == "sbatch" else ["true"]), check=False)
    assert result.returncode != 0
    assert result.stderr.startswith(f"dcprof: {complaint}") and result.stderr.count("\n") == 1
    assert cluster.run("squeue", "-h", "-t", "all", "-n", "refused").stdout == ""


def test_flag_and_environment_choose_the_layers(cluster):
    cases = [
        (["net"], cluster.start_srun("true", dcprof=None, env={"DCPROF": "net,quiet"})),
        (["time"], cluster.start_srun("true", dcprof="time,quiet", env={"DCPROF": "net"})),
        (["io", "node"], cluster.start_srun("--export=NONE", "/bin/true", dcprof="node,io,quiet")),
    ]
    for layers, job in cases:
        assert job.wait().stderr == ""
        assert job.profile()["quality"]["layers"] == layers


def test_steps_inherit_from_the_batch_job_and_may_differ(cluster):
    job = cluster.sbatch("#SBATCH --dcprof=net\n"
                         "srun true; DCPROF=time srun true; srun --dcprof=node true\n"
                         "DCPROF=off srun true; srun --dcprof=off true; echo last",
                         "--time=3", dcprof=None).wait()
    assert job.output.splitlines()[-2:] == [
        "last", f"dcprof: for this job's profile, run: dcprof report {job.id}"]
    assert sorted(step["step"] for step in job.profile()["steps"]) == ["0", "1", "2", "batch"]
    assert [job.profile(step)["quality"]["layers"] for step in ("batch", 0, 1, 2)] == [
        ["net"], ["net"], ["time"], ["node"]]
    assert [job.profile(step)["job"]["time_limit_s"] for step in ("batch", 0)] == [180, 180]


@pytest.mark.parametrize("how", [{"dcprof": "net"}, {"dcprof": None, "env": {"DCPROF": "net"}}])
def test_export_none_still_profiles_every_step(cluster, how):
    job = cluster.sbatch("/usr/bin/srun /bin/true", "-N2", "--export=NONE", **how).wait()
    profile = job.profile()
    assert sorted(step["step"] for step in profile["steps"]) == ["0", "batch"]
    assert profile["quality"]["layers"] == ["net"]


def test_salloc_passes_the_flag_on(cluster):
    result = cluster.run("salloc", "--dcprof=net", "-N2", "srun", "printenv", "SLURM_JOB_ID")
    assert has_summary(result.stderr)
    assert cluster.profile(f"{result.stdout.split()[0]}.0")["job"]["node_count"] == 2


def test_a_list_put_straight_into_the_job_is_checked_again(cluster):
    job = cluster.srun("-N2", "--export=ALL,DCPROF=bogus\x1b", "echo", "ran", dcprof=None)
    assert job.stdout == "ran\n" * 2
    (line,) = job.stderr.splitlines()
    assert f"no profile of {job.id}.0: unknown word 'bogus?'" in line


def test_a_cancelled_job_has_a_summary_and_a_report(cluster):
    job = cluster.start_srun("-N2", "sh", "-c", "touch cancelled.$SLURM_PROCID; exec sleep 1000")
    wait_until(lambda: len(list(cluster.work.glob("cancelled.?"))) == 2)
    cluster.run("scancel", job.id)
    assert has_summary(job.wait(check=False).stderr)
    assert_ended_by_slurm(job.profile())


def test_a_timed_out_job_has_a_report(overdue_job):
    overdue_job.wait_for_state("TIMEOUT")
    assert_ended_by_slurm(overdue_job.profile(0))
    wait_until(lambda: f"run: dcprof report {overdue_job.id}\n" in overdue_job.output)


def test_a_script_that_starts_no_step_knows_its_whole_allocation(cluster):
    job = cluster.sbatch("true", "-N2").wait().profile()["job"]
    assert (job["node_count"], job["allocated_nodes"]) == (1, 2)


def test_a_step_under_salloc_knows_the_time_limit(cluster):
    job = cluster.run("salloc", "--dcprof=net,quiet", "--time=9", "srun", "printenv",
                      "SLURM_JOB_ID").stdout.strip()
    assert cluster.profile(f"{job}.0")["job"]["time_limit_s"] == 540
