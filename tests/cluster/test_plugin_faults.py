"""Whatever keeps a profile from being made, the job runs and its user gets one line."""
import contextlib
import re

import pytest

from harness import wait_until

JOB = ["-N2", "-n4", "sh", "-c", "echo out"]


@pytest.fixture(scope="module")
def site(make_module_cluster):
    return make_module_cluster(nodes=2, settings={"collector.linger_s": 0.1})


@pytest.fixture
def idle(site):
    """The cluster with no dcprofd running, so that the next step has to start one."""
    wait_until(lambda: not any(site.pids("dcprofd", node) for node in ("n1", "n2")))
    return site


def only_line(job):
    assert (job.stdout, job.returncode) == ("out\n" * 4, 0)
    assert len(job.stderr.splitlines()) == 1, job.stderr
    (line,) = job.stderr.splitlines()
    assert line.startswith("dcprof: ")
    return line


@contextlib.contextmanager
def mode(path, bits):
    original = path.stat().st_mode
    path.chmod(bits)
    try:
        yield
    finally:
        path.chmod(original)


def test_without_the_flag_nothing_starts_or_prints(make_cluster):
    cluster = make_cluster(nodes=1)
    job = cluster.srun("env", dcprof=None)
    assert job.stderr == "" and "DCPROF" not in job.stdout
    assert cluster.sbatch("srun echo out", dcprof=None).wait().output == "out\n"
    assert cluster.srun("true", dcprof="off").stderr == ""
    assert not cluster.pids("dcprofd", "n1")
    assert cluster.run("test", "-e", "/run/dcprof", node="n1", check=False).returncode == 1


def test_image_missing(idle):
    with idle.configured({"plugin.image": "/etc/dcprof/gone.sif", "plugin.runtime": "/bin/true"}):
        reason = "the image /etc/dcprof/gone.sif is missing"
        assert reason in only_line(idle.srun(*JOB))
        assert reason in only_line(idle.srun(*JOB, dcprof="quiet"))
        output = idle.sbatch("srun echo one; srun echo two", "-N2").wait().output.splitlines()
        assert [line for line in output if reason not in line] == ["one", "one", "two", "two"]
        assert len(output) == 5
        (line,) = idle.sbatch("true").wait().output.splitlines()
        assert reason in line


def test_image_broken(idle):
    if "runtime = none" in idle.config.read_text():
        pytest.skip("there is no container runtime")
    with idle.configured({"plugin.image": "/etc/hosts"}):
        assert "could not start" in only_line(idle.srun(*JOB))


def test_no_collector_runs_where_it_cannot_be_taken_off_the_network(idle):
    runtime = idle.config.with_name("runtime-without-sys-admin")
    runtime.write_text("#!/bin/sh\nexec setpriv --bounding-set=-sys_admin "
                       f"{idle.state}/dcprof/lib/dcprof/dcprofd --config /etc/dcprof/dcprof.conf\n")
    runtime.chmod(0o755)
    reason = "cannot take dcprof-collector off the network, which needs CAP_SYS_ADMIN"
    with idle.configured({"plugin.runtime": f"/etc/dcprof/{runtime.name}",
                          "plugin.image": "/etc/hosts", "collector.linger_s": 5}):
        for words in ("", "quiet"):
            assert reason in only_line(idle.srun(*JOB, dcprof=words))
            assert not idle.pids("dcprof-collector", "n1")
    assert reason in (idle.state / "log/n1/dcprof.log").read_text()


def test_files_that_others_can_write_are_refused(idle):
    with mode(idle.config, 0o666):
        lines = [only_line(idle.srun(*JOB, dcprof=words)) for words in ("quiet", "")]
    assert all("/etc/dcprof/dcprof.conf can be written by others" in line for line in lines)
    programs = idle.state / "dcprof/lib/dcprof"
    with mode(programs / "dcprof.sif", 0o666), mode(programs / "dcprofd", 0o777):
        assert "can be written by others" in only_line(idle.srun(*JOB))
    assert not idle.pids("dcprofd", "n1")


def test_configuration_broken(site):
    with site.configured({"plugin.enabeld": "no"}):
        assert "the nearest is 'enabled'" in only_line(site.srun(*JOB))
        assert site.srun("true", dcprof=None).stderr == ""


def test_collector_killed(site):
    job = site.start_srun("-N2", "-n4", "sh", "-c",
                          "touch began.$SLURM_PROCID; until [ -e go ]; do sleep .1; done; echo out",
                          dcprof="interval=3600")
    wait_until(lambda: len(list(site.work.glob("began.?"))) == 4)
    for node in ("n1", "n2"):
        site.kill("dcprof-collector", node)
    (site.work / "go").touch()
    assert "collector" in only_line(job.wait())
    assert site.srun(*JOB).profile()["state"] == "complete"


def test_collector_frozen_before_the_step(site):
    holder = site.start_srun("-N2", "sh", "-c", "touch held.$SLURM_PROCID; exec sleep 1000")
    wait_until(lambda: len(list(site.work.glob("held.?"))) == 2)
    for node in ("n1", "n2"):
        site.kill("dcprof-collector", node, "STOP")
    try:
        with site.configured({"plugin.start_timeout_s": 0.5}):
            assert "did not answer in time" in only_line(site.srun(*JOB))
    finally:
        for node in ("n1", "n2"):
            site.kill("dcprof-collector", node, "CONT")
        site.run("scancel", holder.id)
        holder.wait(check=False)


def test_server_down(site):
    site.service("stop", "server")
    try:
        with site.configured({"plugin.summary_wait_s": 1}):
            job = site.srun(*JOB)
            batch = site.sbatch("srun true; srun true; srun true").wait()
    finally:
        site.service("start", "server")
    assert f"{job.id}.0" in only_line(job)
    assert len(batch.output.splitlines()) == 2, "the first step's line, and the closing one"
    assert job.profile()["state"] == "complete"


def test_without_a_container(idle):
    with idle.configured({"plugin.runtime": "none"}):
        profile = idle.srun(*JOB).profile()
    assert (profile["state"], len(profile["ranks"])) == ("complete", 4)


def test_the_daemon_inherits_nothing_from_the_step(idle):
    job = idle.start("sh", "-c", "umask 077; ulimit -n 200; exec nice srun --dcprof -J heir -wn1 "
                     "--mem=200 sh -c 'touch heir; exec sleep 1000'", env={"SECRET": "1"})
    wait_until((idle.work / "heir").exists)
    (pid,) = idle.pids("dcprofd", "n1")
    facts = idle.run("sh", "-c", f"cd /proc/{pid}; cat status limits cgroup environ", user="root",
                     node="n1").stdout
    idle.run("scancel", "-n", "heir")
    job.wait(check=False)
    assert "Umask:\t0022" in facts and "Groups:\t2001" not in facts and "SECRET" not in facts
    assert "/slurm" not in facts and not re.search(r"open files +200 ", facts)


def test_no_daemon_starts_inside_the_jobs_cgroup(idle):
    if "/job_" not in idle.srun("cat", "/proc/self/cgroup", dcprof=None).stdout:
        pytest.skip("Slurm uses no cgroups here")
    idle.srun("-wn1", "unshare", "--mount", "sh", "-c",
              f"mount -t tmpfs none /sys/fs/cgroup && {idle.state}/dcprof/lib/dcprof/dcprof-launch "
              "/etc/dcprof/dcprof.conf daemon 3</dev/null 4</dev/null; "
              "until grep -q 'cannot leave the job.s cgroup' /var/log/dcprof.log; "
              "do sleep .1; done",
              user="root", dcprof=None)
    assert not idle.pids("dcprofd", "n1")


@pytest.mark.parametrize("settings, reason", [
    ({"plugin.enabled": "no"}, "switched profiling off"),
    ({"plugin.users": "user2, @dcprof"}, "not enabled profiling for your account"),
    ({"plugin.partitions": "other"}, "only in the partitions other"),
])
def test_policy_refuses(idle, settings, reason):
    with idle.configured(settings):
        assert reason in only_line(idle.srun(*JOB))
        assert reason in only_line(idle.srun(*JOB, dcprof="quiet"))
    assert not idle.pids("dcprofd", "n1")


def test_policy_limits_layers_and_exact(site):
    with site.configured({"plugin.users": "@user1", "plugin.layers": "net,io",
                          "plugin.exact": "user2"}):
        job = site.srun(*JOB, dcprof="exact,quiet")
    assert "may not use exact" in only_line(job)
    assert job.profile()["quality"]["layers"] == ["io", "net"]


def test_site_default_is_quiet_and_per_partition(site):
    with site.configured({"plugin.default_layers": "net other:time,node"}):
        jobs = [site.srun("true", dcprof=None), site.srun("-p", "other", "true", dcprof=None)]
        batch = site.sbatch("srun true", dcprof=None).wait()
    assert [job.stderr for job in jobs] + [batch.output] == [""] * 3
    assert [job.profile()["quality"]["layers"] for job in (*jobs, batch)] == [
        ["net"], ["node", "time"], ["net"]]


def test_a_sites_own_endpoint_gets_its_link(site):
    """Last in this file: the token is no good to the sandbox's server, so parts stay spooled."""
    with site.configured({"reporter.token_file": "/etc/dcprof/token",
                          "site.job_link": "https://portal.example.org/{job}/view"}):
        job, batch = site.srun(*JOB), site.sbatch("true").wait()
    assert only_line(job).endswith(f" https://portal.example.org/{job.id}/view")
    assert batch.output.endswith(f" https://portal.example.org/{batch.id}/view\n")
