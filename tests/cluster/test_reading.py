"""Reading real jobs from the server: who may, and following one live."""
import json

from harness import wait_until


def test_neither_of_two_users_can_read_the_others_job(cluster):
    jobs = [cluster.start_srun("-N2", "true", user=user) for user in ("user1", "user2")]
    for job, other in zip(jobs, reversed(jobs)):
        assert job.wait().profile()["job"]["user"] == job.user
        for command in (["report", job.id], ["watch", "--wait", 0, job.id], ["share", job.id],
                        ["api", f"/api/v1/jobs/{job.id}/steps/0"],
                        ["api", f"/api/get/all?job={job.id}"]):
            refused = cluster.run("dcprof", *command, user=other.user, check=False)
            assert (refused.returncode, refused.stdout) == (1, "")
            assert f"no profile of job {job.id}" in refused.stderr

        def listed(*options, user):
            answer = cluster.run("dcprof", "list", "--json", "--name", job.name, *options,
                                 user=user)
            return [row["id"] for row in json.loads(answer.stdout)["jobs"]]

        assert listed(user=job.user) == listed("--all", user="root") == [job.id]
        assert listed("--user", job.user, user=other.user) == []


def test_watch_waits_for_a_pending_job_follows_its_steps_and_ends_with_it(cluster):
    """The job is not profiled itself, so between its two steps only Slurm knows that it goes on."""
    go = cluster.work / "watch-has-seen-both-nodes"
    job = cluster.sbatch(f"""
        srun --dcprof=quiet,interval=1 sh -c 'until [ -e {go} ]; do sleep 0.1; done'
        dcprof report --wait 100 $SLURM_JOB_ID.0 >/dev/null
        srun --dcprof -N1 -n1 true""", "-N2", "--hold", dcprof=None)
    watch = cluster.start("dcprof", "watch", "--json", "--wait", 100, job.id)
    assert "waiting for job" in watch.process.stderr.readline()
    cluster.run("scontrol", "release", job.id)

    lines = []

    def nodes_with_rates():
        lines.append(json.loads(watch.process.stdout.readline()))
        return len({line["node"] for line in lines if not line["since_start"]}) == 2

    wait_until(nodes_with_rates, "rates from both nodes")
    so_far = json.loads(cluster.run("dcprof", "report", "--json", job.id).stdout)
    assert so_far["state"] == "running"
    go.touch()
    lines += map(json.loads, watch.process.stdout)
    watch.wait()

    streams = {(line["step"], line["node"]) for line in lines}
    assert sorted(step for step, _ in streams) == ["0", "0", "1"]
    for stream in streams:
        first, *rest = (line for line in lines if (line["step"], line["node"]) == stream)
        assert first["since_start"] and not any(line["since_start"] for line in rest)
        assert all(line["free_bytes"] > 0 for line in rest)
