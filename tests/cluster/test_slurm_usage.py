"""Slurm as it is used: each job behaves as it would unprofiled, and has a whole profile."""
import collections
import json
import re
import signal

import pytest

from gather_support import HeldStep, log_of
from harness import PATIENCE_S, wait_until

FEW = "net,quiet"


@pytest.fixture(scope="module")
def strict_cluster(make_module_cluster):
    """It limits memory and preempts, and runs nothing but the test at hand."""
    return make_module_cluster(slurm=[
        "SelectTypeParameters=CR_CPU_Memory", "DefMemPerCPU=500",
        "PreemptType=preempt/partition_prio", "PreemptMode=CANCEL",
        "PartitionName=main Nodes=ALL Default=YES",
        "PartitionName=urgent Nodes=ALL PriorityTier=2"])


def ranks(profile):
    return sorted(row["rank"] for row in profile["ranks"])


def test_array_elements_have_profiles_of_their_own(cluster):
    job = cluster.sbatch("exit $SLURM_ARRAY_TASK_ID", "--array=3,4", "--open-mode=append").wait()
    for index in (3, 4):
        facts = cluster.profile(f"{job.id}_{index}")["job"]
        assert (facts["array_job_id"], facts["array_task_id"]) == (job.id, index)
        assert facts["exit_code"] == index
        assert f"dcprof report {job.id}_{index}\n" in job.output


def test_heterogeneous_job(cluster):
    job = cluster.srun("-n1", "true", ":", "-N2", "true")
    leader = min(map(int, cluster.run("squeue", "-ht", "all", "-n", job.name, "-o", "%A"
                                      ).stdout.split()))
    assert job.stderr.count("dcprof: ") == 2 and "no profile" not in job.stderr
    for offset, nodes in enumerate((1, 2)):
        profile = cluster.profile(f"{leader}+{offset}")
        assert (profile["job"]["het_job_id"], profile["job"]["het_offset"]) == (leader, offset)
        assert (profile["state"], len(profile["nodes"])) == ("complete", nodes)
    assert profile["quality"]["gather"] == "direct"
    assert "as in a heterogeneous job" in log_of(cluster, profile["nodes"][0]["node"])


def test_heterogeneous_step_is_one_run(cluster):
    profile = cluster.sbatch("srun -n1 true : -N2 -n2 true", "-N3", dcprof=FEW).wait().profile(0)
    assert (profile["state"], len(profile["nodes"])) == ("complete", 3)
    assert ranks(profile) == [0, 1, 2]


@pytest.mark.parametrize("options", [["--export=NONE"], ["--export=PATH"], ["-r1"], ["-wn3,n2"]])
def test_options_that_change_the_environment_still_gather_over_mpi(cluster, options):
    job = cluster.sbatch(f"/usr/bin/srun -N2 -n2 {' '.join(options)} /bin/true", "-N3", dcprof=FEW)
    profile = job.wait().profile(0)
    assert (profile["state"], profile["quality"]["gather"]) == ("complete", "mpi")


def test_requeued_attempts_are_kept_apart(cluster):
    job = cluster.sbatch('[ -n "$SLURM_RESTART_COUNT" ] && exec srun -n2 true\n'
                         "srun -n1 sh -c 'touch first-attempt; exec sleep 1000'", "-n2", dcprof=FEW)
    wait_until((cluster.work / "first-attempt").exists)
    cluster.run("scontrol", "requeue", job.id)
    job.wait_for_state("PENDING")
    first_run = job.profile(0)["job"]["run"]
    # Slurm refuses a credential as old as the one that it has just revoked.
    cluster.run("scontrol", "update", f"JobId={job.id}", "StartTime=now+2", user="root")
    newest = job.wait_for_state("COMPLETED").profile(0)
    assert (newest["job"]["restart_count"], ranks(newest)) == (1, [0, 1])
    earlier = json.loads(cluster.run("dcprof", "report", "--json", "--run", first_run,
                                     f"{job.id}.0").stdout)
    assert (earlier["job"]["restart_count"], ranks(earlier)) == (0, [0])


def test_kill_on_bad_exit(cluster):
    job = cluster.srun("-K", "-N2", "sh", "-c", "[ $SLURM_PROCID = 0 ] && exec sleep 1000\n"
                       "exit 3", check=False, dcprof=FEW)
    assert job.returncode != 0
    assert job.profile()["state"] == "complete"


def test_overlapping_steps_and_multi_prog(cluster):
    (cluster.work / "programs.conf").write_text("0 true\n1 uname\n")
    job = cluster.sbatch("mkfifo overlap; srun --overlap -n1 cat overlap &\n"
                         "srun --overlap --multi-prog programs.conf; echo >overlap; wait", "-n2",
                         dcprof=FEW).wait()
    names = [{row["comm"] for row in job.profile(step)["processes"]} for step in (0, 1)]
    assert sorted(names, key=len) == [{"cat"}, {"true", "uname"}]


def test_pty(cluster):
    result = cluster.run("script", "-qec", "srun --dcprof=net --pty tty", "/dev/null")
    assert "/dev/pts/" in result.stdout and "dcprof: " in result.stdout


def test_out_of_memory(strict_cluster):
    cluster = strict_cluster
    if not (cluster.state / "cgroups").read_text():
        pytest.skip("the host has no cgroup v1, so the sandbox limits no memory")
    job = cluster.srun("--mem=30", "dd", "if=/dev/zero", "of=/dev/null", "bs=300M", "count=1",
                       check=False)
    profile = job.profile()
    assert (profile["state"], profile["job"]["exit_code"]) == ("complete", 128 + 9)
    assert profile["job"]["memory_bytes"] == 30 << 20


def test_daemonised_child_does_not_hold_the_step(cluster):
    job = cluster.srun("sh", "-c", "setsid -f sh -c 'touch daemon; exec sleep 1000' >/dev/null 2>&1"
                       "; until [ -e daemon ]; do :; done", dcprof=FEW)
    assert len(job.profile()["processes"]) >= 2


def test_500_short_steps_in_one_job(cluster):
    job = cluster.sbatch("seq 500 | xargs -P4 -I@ srun --overlap head -c@ /dev/zero | wc -c",
                         dcprof=FEW)
    wait_until(lambda: job.output, "the steps", timeout=5 * PATIENCE_S)
    assert job.wait().output == f"{sum(range(501))}\n"
    profile = wait_until(lambda: len((now := job.profile())["steps"]) >= 501 and now, "every step")
    assert (profile["state"], len(profile["steps"])) == ("complete", 501)
    assert {(step["state"], step["exit_code"]) for step in profile["steps"]} == {("complete", 0)}
    assert sum(row["write_bytes"] for row in profile["ranks"]) == sum(range(501))


def test_a_preempted_job_has_its_profile_up_to_that_moment(strict_cluster):
    victim = strict_cluster.sbatch(
        "srun sh -c 'head -c 1M /dev/zero >/dev/null; touch low.$SLURM_PROCID; exec sleep 1000'",
        "-N3", "--exclusive", dcprof=FEW)
    wait_until(lambda: len(list(strict_cluster.work.glob("low.?"))) == 3)
    winner = strict_cluster.srun("-p", "urgent", "echo", "out", dcprof=FEW)
    assert (winner.stdout, winner.profile()["state"]) == ("out\n", "complete")
    profile = victim.wait_for_state("PREEMPTED").profile(0)
    assert (profile["state"], profile["totals"]["write_bytes"]) == ("complete", 3 << 20)
    assert profile["job"]["exit_code"] in (128 + signal.SIGTERM, 128 + signal.SIGKILL)
    assert strict_cluster.run("sinfo", "--noheader", "--list-reasons").stdout == ""


def test_a_suspended_job_goes_on_with_its_profile(strict_cluster):
    step = HeldStep(strict_cluster, "n1", "n2").wait_for_group()
    strict_cluster.run("scontrol", "suspend", step.job.id, user="root")
    winner = HeldStep(strict_cluster, "n1", "n2").finish()
    winner.assert_complete("mpi")
    strict_cluster.run("scontrol", "resume", step.job.id, user="root")
    step.finish().assert_complete("mpi")


def test_the_controller_is_asked_nothing_for_each_node_or_step(strict_cluster):
    def questions():
        """All but the requests by which Slurm itself runs a job, and sdiag's."""
        lines = re.findall(r"REQUEST_(\w+) +\( *\d+\) count:(\d+)",
                           strict_cluster.run("sdiag").stdout)
        return collections.Counter({name: int(count) for name, count in lines
                                    if not re.search("COMPLETE|CREATE|STATS|SUBMIT", name)})

    def questions_of_a_job(name, *flag):
        before = questions()
        strict_cluster.run("sbatch", *flag, "-N3", "--wrap", "srun true; " * 3 + f"touch {name}")
        wait_until((strict_cluster.work / name).exists)
        return questions() - before

    plain, profiled = questions_of_a_job("plain"), questions_of_a_job("profiled", f"--dcprof={FEW}")
    assert plain.total() >= 3, "each srun asks for its allocation"
    assert (profiled - plain).total() < 3, profiled - plain


def test_32_jobs_on_a_node_and_a_slurmd_restart(make_cluster):
    cluster = make_cluster(nodes=1, slurm=["NodeName=n1 CPUs=32 RealMemory=16000"])
    job = cluster.sbatch("touch up.$SLURM_ARRAY_TASK_ID; flock -s gate true\n"
                         "exit $SLURM_ARRAY_TASK_ID", "--array=0-31", "--hold", dcprof=FEW)
    gate = cluster.start("flock", "gate", "sh", "-c", f"scontrol release {job.id}; cat")
    wait_until(lambda: len(list(cluster.work.glob("up.*"))) == 32)
    assert len(cluster.pids("dcprof-collector", "n1")) == 1
    cluster.service("restart", "slurmd", "n1")
    gate.wait()
    job.wait()
    reports = cluster.run("sh", "-c", f"for i in $(seq 0 31); do dcprof report --json --wait 100 "
                          f"{job.id}_$i.batch -o $i.json; done")
    assert reports.stdout == ""
    for index in range(32):
        profile = json.loads((cluster.work / f"{index}.json").read_text())
        assert (profile["state"], profile["job"]["exit_code"]) == ("complete", index)


def test_private_tmp_and_node_names_that_are_not_host_names(make_cluster, tmp_path):
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/job_container.conf").write_text(
        "AutoBasePath=true\nBasePath=/var/spool/containers\n")
    cluster = make_cluster(
        nodes=2, etc=tmp_path,
        slurm=["JobContainerType=job_container/tmpfs", "PrologFlags=Contain",
               "NodeName=c[7-8] NodeHostname=n[1-2] CPUs=16 RealMemory=16000"],
        settings={"reporter.nodes": "c[7-8]", "reporter.node_addresses": "n[1-2]"})
    for _ in range(2):
        profile = cluster.srun("-N2", "touch", "/tmp/private").profile()
        assert [row["node"] for row in profile["nodes"]] == ["c7", "c8"]
        assert (profile["state"], profile["quality"]["gather"]) == ("complete", "mpi")
    assert cluster.run("ls", "/tmp/private", node="n1", check=False).returncode != 0
