"""How real jobs end, beside Slurm's own word for it; and what srun says at the end.

Slurm looks at time limits only every 30 s, so the jobs that wait for that run beside the rest."""
import json
import re

import pytest

from harness import SrunJob, wait_until

ENDING = ("outcome", "signal", "failed_rank", "failed_exit_code")
TRAPS = "trap 'exit 0' TERM; touch $SLURM_JOB_NAME.ready; sleep 600 & wait"
SLEEPS = "touch $SLURM_JOB_NAME.ready; exec sleep 600"
HOG = "python3 -c 'b\"x\" * (300 << 20)'"
TWO_NODES = ("-w", "n1,n2", "-n2")
SLURM = ["SelectTypeParameters=CR_Core_Memory", "DefMemPerCPU=100",
         "NodeName=DEFAULT Sockets=1 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=16000",
         "NodeName=n[1-2] Weight=1", "NodeName=n3 Weight=2",
         "PreemptType=preempt/partition_prio", "PreemptMode=CANCEL",
         "PartitionName=main Nodes=ALL Default=YES PreemptMode=OFF",
         "PartitionName=cancel Nodes=n3 PriorityTier=1 PreemptMode=CANCEL",
         "PartitionName=requeue Nodes=n3 PriorityTier=1 PreemptMode=REQUEUE",
         "PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF"]


def ending_of(record):
    return tuple(record[field] for field in ENDING)


def ready(job):
    wait_until((job.cluster.work / f"{job.name}.ready").exists, "the job to be ready")
    return job


def scontrol(job, *arguments):
    job.cluster.run("scontrol", *arguments, user="root")


def check(job, state, *ending):
    """The whole job's profile, once Slurm has given it that state and dcprof that ending."""
    job.wait_for_state(state)
    profile = job.profile(None)
    assert ending_of(profile["job"]) == ending + (None,) * (len(ENDING) - len(ending))
    return profile


def requeued_outcomes(job, *steps):
    """Those of the job and its steps. Waiting for the job would wait for its next attempt."""
    job.wait_for_state("PENDING")
    outcomes = {job.profile(step)["job"]["outcome"] for step in steps}
    whole = json.loads(job.cluster.run("dcprof", "report", "--json", job.id).stdout)
    return outcomes | {whole["job"]["outcome"]}


def step_outcomes(profile):
    return {step["step"]: step["outcome"] for step in profile["steps"]}


@pytest.fixture(scope="module")
def site(make_module_cluster):
    return make_module_cluster(nodes=3, slurm=SLURM, settings={"server.settle_s": 0.5})


@pytest.fixture(scope="module", autouse=True)
def overdue(site):
    """Jobs whose time limits have been moved to the past."""
    crash = "[ $SLURM_PROCID = 0 ] || kill -SEGV $$; sleep 2; " + SLEEPS
    jobs = {"trapped": site.start_srun("-t5", "bash", "-c", TRAPS),
            "script": site.sbatch(f"srun bash -c '{SLEEPS}'", "-t5"),
            "crashed": site.start_srun("-t5", *TWO_NODES, "bash", "-c", crash),
            "step": site.start_srun("-t5", "bash", "-c", SLEEPS)}
    for name, job in jobs.items():
        kind = "StepId" if name == "step" else "JobId"
        scontrol(ready(job), "update", f"{kind}={job.id}", "TimeLimit=0")
    return jobs


def test_cores_and_the_request_where_slurm_counts_threads(site):
    def request(profile):
        return [profile["job"][field] for field in
                ("cpus", "cores", "cpus_per_task", "memory_per_cpu", "own_allocation")]

    batch = site.sbatch("srun -n1 -c2 --exact true", "-N1", "-n2", "-c4", "--mem-per-cpu=50")
    profile = site.srun(*TWO_NODES, "-c3", "--mem=100", "true").profile()
    assert request(profile) == [8, 4, 3, False, True]
    assert [node["cores"] for node in profile["nodes"]] == [2, 2]
    assert request(check(batch, "COMPLETED", "completed")) == [8, 4, 4, True, False]
    assert request(batch.profile(0)) == [2, 1, 2, True, False]


SEGV = ("signal", "SIGSEGV", 1, 139)
SRUNS = {
    "crash": (["-K", *TWO_NODES, "--mpi=pmix", "mpi_crash", "segv"], SEGV),
    "exit": (["-K", *TWO_NODES, "sh", "-c", "[ $SLURM_PROCID = 0 ] || exit 3; sleep 600"],
             ("failed", None, 1, 3)),
    "mpirun": (["-c2", "mpirun", "-n", "2", "mpi_crash", "segv"], SEGV),
    "wrapper": (["-n2", "sh", "-c", "[ $SLURM_PROCID = 0 ] || sh -c 'kill -BUS $$' || exit 1"],
                ("signal", "SIGBUS", 1, 135)),
}
SCRIPTS = {
    "mpirun on two nodes": ("mpirun mpi_crash segv", "FAILED", SEGV),
    "its last step": ("srun true; srun sh -c '[ $SLURM_PROCID = 0 ] || kill -SEGV $$'", "FAILED",
                      SEGV),
    "its own crash": ("sh -c 'kill -ABRT $$'", "FAILED", ("signal", "SIGABRT", None, 134)),
    "its own exit": ("sh -c 'kill $$'; grep x /dev/null; exit 4", "FAILED",
                     ("failed", None, None, 4)),
    "a crash that it survives": ("sh -c 'kill -SEGV $$'; true", "COMPLETED", ("completed",)),
}


@pytest.fixture(scope="module")
def failing(site):
    return {**{name: site.start_srun(*case[0]) for name, case in SRUNS.items()},
            **{name: site.sbatch(case[0], *TWO_NODES) for name, case in SCRIPTS.items()}}


@pytest.mark.parametrize("name", SRUNS)
def test_a_step_names_the_first_rank_to_fail(failing, name):
    check(failing[name].wait(check=False), "FAILED", *SRUNS[name][1])


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_names_what_it_failed_from(failing, name):
    check(failing[name], SCRIPTS[name][1], *SCRIPTS[name][2])


# What MPI_Abort says to Slurm's PMI server. This rank then waits, and so loses the race.
PMI_ABORT = """[ $PMI_RANK = 0 ] || {
    echo cmd=init pmi_version=1 pmi_subversion=1; read <&$PMI_FD; echo cmd=abort exitcode=7
    } >&$PMI_FD; exec sleep 600"""
ONLY_SIGKILL = ("signal", "SIGKILL", None, 137)


@pytest.mark.parametrize("nodes", ["n1", "n1,n2"])
def test_mpi_abort_is_not_taken_for_scancel(site, nodes):
    """Slurm's SIGKILL races the exit of the rank that aborts."""
    racing, overtaken = (site.start_srun("-w", nodes, "-n2", *command) for command in (
        ["--mpi=pmix", "mpi_crash", "abort"], ["--mpi=pmi2", "bash", "-c", PMI_ABORT]))
    assert ending_of(racing.wait(check=False).profile()["job"]) in [("failed", None, 1, 7),
                                                                    ONLY_SIGKILL]
    assert ending_of(overtaken.wait(check=False).profile()["job"]) == ONLY_SIGKILL


def test_out_of_memory(site):
    if not (site.state / "cgroups").read_text():
        pytest.skip("Slurm has no cgroups in a sandbox on this host")
    script = site.sbatch(f"{HOG}; true", "--mem=60")
    check(site.srun("--mem=60", "bash", "-c", HOG, check=False), "OUT_OF_MEMORY",
          "out_of_memory", "SIGKILL", 0, 137)
    check(script, "OUT_OF_MEMORY", "out_of_memory")


def test_scancel_and_ctrl_c(site):
    whole, signalled, terminated, killed = jobs = [
        site.start_srun("bash", "-c", script)
        for script in (TRAPS, SLEEPS, SLEEPS, "echo $$ >pid; " + SLEEPS)]
    interrupted = SrunJob(site, "interrupted", "user1")
    interrupted.command = site.start(
        "sh", "-c", 'echo $$ >srun.pid; exec "$@"', "sh", "srun", "--dcprof", "--quit-on-interrupt",
        "-J", interrupted.name, "bash", "-c", SLEEPS)
    jobs.append(interrupted)
    script = site.sbatch(f"srun bash -c '{SLEEPS}'; true")
    mpi_job = site.start_srun("--mpi=pmix", "bash", "-c", SLEEPS)
    jobs.append(mpi_job)
    for job in *jobs, script:
        ready(job)
    assert wait_until(whole.profile_so_far)["job"]["outcome"] is None
    site.run("scancel", whole.id)
    site.run("scancel", "--signal=KILL", mpi_job.id)
    site.run("scancel", "--signal=USR1", signalled.id)
    site.run("scancel", "--signal=TERM", terminated.id)
    site.run("scancel", f"{script.id}.0")
    site.run("kill", "-KILL", (site.work / "pid").read_text().strip())
    site.run("kill", "-INT", (site.work / "srun.pid").read_text().strip())

    check(whole, "CANCELLED", "cancelled")
    check(mpi_job, "CANCELLED", "cancelled")
    check(interrupted, "CANCELLED", "cancelled")
    check(signalled, "FAILED", "signal", "SIGUSR1", 0, 138)
    check(terminated, "FAILED", "signal", "SIGTERM", 0, 143)
    check(killed, "FAILED", "signal", "SIGKILL", 0, 137)
    assert step_outcomes(check(script, "COMPLETED", "completed"))["0"] == "cancelled"
    for job in jobs:
        job.wait(check=False)


def test_preemption(site):
    script = f"srun bash -c '[ -z $SLURM_RESTART_COUNT ] || exit 6; {SLEEPS}'; true"
    cancelled, requeued = (site.sbatch(script, "-p", partition)
                           for partition in ("cancel", "requeue"))
    ready(cancelled), ready(requeued)
    site.srun("-p", "urgent", "-w", "n3", "--exclusive", "true", dcprof=None)
    check(cancelled, "PREEMPTED", "preempted")
    assert requeued_outcomes(requeued, "batch", 0) == {"preempted"}

    # Slurm refuses a credential as old as the one that it has just revoked.
    scontrol(requeued, "update", f"JobId={requeued.id}", "StartTime=now+2")
    again = check(requeued, "COMPLETED", "completed")
    assert step_outcomes(again) == {"batch": "completed", "0": "failed"}
    assert again["job"]["restart_count"] == 1


def test_a_node_that_goes_down_and_a_requeue_that_was_asked_for(site):
    ended, requeued = (site.sbatch(SLEEPS, "-p", "urgent", "-w", "n1,n3", option)
                       for option in ("--no-requeue", "--requeue"))
    asked = site.sbatch(SLEEPS)
    ready(ended), ready(requeued)
    scontrol(ready(asked), "requeuehold", asked.id)
    site.service("stop", "slurmd", "n3")
    scontrol(ended, "update", "NodeName=n3", "State=DOWN", "Reason=test")
    check(ended, "NODE_FAIL", "node_failure")
    assert requeued_outcomes(requeued, "batch") == {"node_failure"}
    assert requeued_outcomes(asked, "batch") == {"cancelled"}
    site.run("scancel", requeued.id, asked.id)


def test_an_allocation_has_the_outcome_of_its_worst_step(site):
    result = site.run("salloc", "--dcprof=quiet", "sh", "-c",
                      "echo $SLURM_JOB_ID; srun true; srun sh -c 'exit 5'", check=False)
    profile = site.profile(int(result.stdout))
    assert (result.returncode, ending_of(profile["job"])) == (5, ("failed", None, 0, 5))
    assert step_outcomes(profile) == {"0": "completed", "1": "failed"}


def summaries(output):
    return re.findall(r"^dcprof: (\d+(?:\+\d+)?\.\d+) .* (\d+) ranks? on", output, re.M)


def test_each_component_of_a_heterogeneous_step_has_its_own_ranks_and_summary(site):
    result = site.run("srun", "--dcprof", "-n1", "-w", "n1", "true", ":", "-n2", "-w", "n2", "true")
    job = summaries(result.stderr)[0][0].split("+")[0]
    assert summaries(result.stderr) == [(f"{job}+0.0", "1"), (f"{job}+1.0", "2")]
    assert f"{job}+1" in site.run("dcprof", "report", job).stdout

    result = site.run("salloc", "--dcprof", "-n1", ":", "-n3", "sh", "-c",
                      "echo $SLURM_JOB_ID; srun --het-group=1 true")
    assert summaries(result.stderr) == [(f"{int(result.stdout)}+1.0", "3")]


def test_a_script_prints_the_summaries_of_its_first_steps_and_of_those_that_fail(site):
    job = site.sbatch("for code in 0 0 0 0 0 1 0 2 2 2 2 2 2 0; do srun sh -c \"exit $code\"; done")
    profile = check(job, "COMPLETED", "completed")
    assert [name for name, _ in summaries(job.output)] == [
        f"{job.id}.{step}" for step in (0, 1, 2, 5, 7, 8, 9, 10)]
    assert job.output.count("only if they fail") == job.output.count("more steps have failed") == 1
    assert job.output.endswith(f"dcprof report {job.id}\n")
    assert (len(profile["steps"]), profile["job"]["failed_steps"]) == (15, 7)
    assert not markers(site, "n1", job.id)


def markers(site, node, job):
    return re.findall(rf"told-\d+-{job}-.*", site.run("ls", "-A", "/tmp", node=node).stdout)


def test_no_markers_are_left_by_a_plain_sbatch_by_salloc_or_by_an_old_job(site):
    job = site.sbatch("touch -d '2 days ago' /tmp/.dcprof-told-$UID-999999-0-0\n"
                      "srun --dcprof true; ls -A /tmp", "-wn1", dcprof=None).wait()
    assert f"-{job.id}-1-0" in job.output
    wait_until(lambda: not markers(site, "n1", job.id), "the script's markers to go")
    assert not markers(site, "n1", 999999)
    allocation = site.run("salloc", "bash", "-c", "echo $SLURM_JOB_ID; "
                          "touch /tmp/.dcprof-told-$UID-$SLURM_JOB_ID-0-0")
    assert not markers(site, "login", int(allocation.stdout))


def test_time_limits(overdue):
    trapped = check(overdue["trapped"].wait(check=False), "TIMEOUT", "timeout")
    assert trapped["job"]["exit_code"] == 0
    check(overdue["crashed"].wait(check=False), "TIMEOUT", "timeout", *SEGV[1:])
    assert step_outcomes(check(overdue["script"], "TIMEOUT", "timeout"))["0"] == "timeout"
    assert "DUE TO TIME LIMIT" in overdue["step"].wait(check=False).stderr
    check(overdue["step"], "FAILED", "timeout")
