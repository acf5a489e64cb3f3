"""Slurm as it is used: each job behaves as it would unprofiled, and has a whole profile."""
import json

import pytest

from harness import wait_until

FEW = "net,quiet"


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
    assert job.stderr.count("dcprof: ") == 1 and "no profile" not in job.stderr
    for offset, nodes in enumerate((1, 2)):
        profile = cluster.profile(f"{leader}+{offset}")
        assert (profile["job"]["het_job_id"], profile["job"]["het_offset"]) == (leader, offset)
        assert (profile["state"], len(profile["nodes"])) == ("complete", nodes)


def test_heterogeneous_step_is_one_run(cluster):
    profile = cluster.sbatch("srun -n1 true : -N2 -n2 true", "-N3", dcprof=FEW).wait().profile(0)
    assert (profile["state"], len(profile["nodes"])) == ("complete", 3)
    assert ranks(profile) == [0, 1, 2]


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


def test_out_of_memory(make_cluster):
    cluster = make_cluster(nodes=1, slurm=["SelectTypeParameters=CR_CPU_Memory"])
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


def test_many_short_steps(cluster):
    job = cluster.sbatch("for i in $(seq 40); do srun true; done", dcprof=FEW).wait()
    assert job.output == ""
    steps = job.profile()["steps"]
    assert len(steps) == 41 and {step["state"] for step in steps} == {"complete"}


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
