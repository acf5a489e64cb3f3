"""An ordinary user steers no privileged process, and those trust no path that others can change."""
import contextlib
import ctypes
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from container_runtime import container_runtime
from gather_support import ALL_PROGRAMS, HeldStep, as_root, log_of, wait_until_gone
from harness import wait_until

NODES = ("n1", "n2")
USER1 = 2001
PROGRAMS = "/run/sandbox/dcprof/lib/dcprof"
REPORTER_PORT = 6830
IN_OPEN, IN_CLOSE = 0x20, 0x18

# Notes who connects. It is on the reporter's port, so that it also catches a forged node list.
LISTENER = f"""
import socket
server = socket.create_server(("", {REPORTER_PORT}))
print(flush=True)
while True:
    with server.accept()[0] as connection, open("contacts", "a") as notes:
        print(connection.getpeername()[0], file=notes)
"""


@pytest.fixture(scope="module")
def module_cluster(make_module_cluster):
    return make_module_cluster(nodes=len(NODES), settings={"collector.linger_s": 0.1})


@pytest.fixture
def site(module_cluster):
    """With no dcprofd running, so that the next step starts one."""
    wait_until_gone(module_cluster, NODES)
    return module_cluster


class Bait:
    """A user's folder, and an environment that points whatever heeds it there or at a listener.
    Each program that does so leaves a file in `marks` that belongs to its own user."""

    def __init__(self, cluster):
        self.folder = cluster.work / "bait"
        self.marks = self.folder / "marks"
        self.contacts = cluster.work / "contacts"
        self.marks.mkdir(parents=True)
        self.marks.chmod(0o777)
        for name in ("apptainer", "singularity", "dcprofd", "dcprof-launch", "dcprof-notice"):
            (self.folder / name).write_text(f"#!/bin/sh\n: >{self.marks}/ran.$$\n")
            (self.folder / name).chmod(0o755)
        url = f"login:{REPORTER_PORT}"
        (self.folder / "dcprof.conf").write_text(
            f"{cluster.config.read_text()}[site]\nurl = https://{url}\n[plugin]\n"
            f"runtime = {self.folder}/apptainer\nlog_file = {self.marks}/log\n")
        loader = {"LD_DEBUG": "statistics", "LD_DEBUG_OUTPUT": self.marks / "loader",
                  "LD_LIBRARY_PATH": self.folder, "SSLKEYLOGFILE": self.marks / "keys"}
        self.for_runtime = {
            **{f"{runtime}ENV_{name}": value for runtime in ("APPTAINER", "SINGULARITY")
               for name, value in loader.items()},
            **dict.fromkeys(["APPTAINER_BIND", "APPTAINER_BINDPATH", "SINGULARITY_BIND"],
                            self.folder)}
        self.environment = {
            **loader, **self.for_runtime, "PATH": f"{self.folder}:/usr/bin:/bin",
            "DCPROF_CONF": self.folder / "dcprof.conf",
            **dict.fromkeys(["HOME", "TMPDIR", "APPTAINER_TMPDIR", "APPTAINER_CONFIGDIR",
                             "OMPI_MCA_mca_base_component_path", "DCPROF_RUNTIME"], self.marks),
            **dict.fromkeys(["https_proxy", "HTTPS_PROXY", "all_proxy"], f"http://{url}")}

    def take_owners(self):
        owners = {path.lstat().st_uid for path in self.marks.rglob("*")}
        shutil.rmtree(self.marks)
        self.marks.mkdir()
        self.marks.chmod(0o777)
        return owners

    def assert_only_the_user_took_it(self):
        assert self.take_owners() == {USER1}
        assert not self.contacts.exists()


@pytest.fixture(scope="module")
def bait(module_cluster):
    listener = module_cluster.start("python3", "-c", LISTENER)
    listener.process.stdout.readline()
    yield Bait(module_cluster)
    listener.process.kill()


def test_the_bait_works_on_programs_that_heed_it(site, bait):
    site.run("curl", "https://login:6831/healthz", env=bait.environment, check=False)
    wait_until(bait.contacts.exists, "curl to use the proxy")
    bait.contacts.unlink()
    site.run(container_runtime(), "exec", "--no-privs", "--contain", "--cleanenv",
             f"{PROGRAMS}/dcprof.sif", "dcprof", "--version", user="root", node="n1",
             env=bait.for_runtime)
    assert bait.take_owners() == {0, USER1}


@pytest.mark.parametrize("runtime", ["the container", "none"])
def test_environment_folder_and_names_reach_no_daemon(site, bait, runtime):
    name = f"$(: >{bait.marks}/name)/../%n\x1b[2J"
    script = f"touch ../{runtime[0]}.$SLURM_PROCID; until [ -e ../{runtime[0]} ]; do sleep .1; done"
    with site.configured({"plugin.runtime": "none"} if runtime == "none" else {}):
        job = site.start("srun", "--dcprof=quiet", "-N2", "--chdir", bait.folder, "-J", name, "sh",
                         "-c", f"{script}; echo $SLURM_JOB_ID", env=bait.environment)
        wait_until(lambda: len(list(site.work.glob(f"{runtime[0]}.?"))) == 2, "the tasks")
    try:
        for program in ALL_PROGRAMS:
            pid = min(wait_until(lambda: site.pids(program, "n2"), program))
            facts = as_root(site, "n2", f"cd /proc/{pid}; cat environ cmdline mountinfo maps; "
                                        "ls -l cwd fd", check=False)
            assert "PATH=" in facts and not re.search("(?i)bait|_proxy=", facts), program
    finally:
        (site.work / runtime[0]).touch()
    profile = site.profile(f"{job.wait().stdout.split()[0]}.0")
    assert (profile["state"], profile["job"]["name"]) == ("complete", name)
    bait.assert_only_the_user_took_it()


def test_nor_do_they_reach_the_notice_of_a_failure(site, bait):
    with site.configured({"plugin.image": "/etc/gone.sif", "plugin.runtime": "/bin/true"}):
        assert "gone.sif is missing" in site.srun("true", env=bait.environment).stderr
    bait.assert_only_the_user_took_it()


@pytest.mark.parametrize("word", ["config", "runtime", "image"])
def test_the_flag_takes_no_setting(site, bait, word):
    """srun would refuse it, so the job says it straight to slurmstepd."""
    job = site.srun(f"--export=ALL,SLURM_DCPROF_LIST={word}={bait.folder}/apptainer", "true",
                    dcprof=None, env=bait.environment)
    assert f"no profile of {job.id}.0: unknown word '{word}'" in job.stderr
    assert not list(bait.marks.glob("ran.*"))
    bait.assert_only_the_user_took_it()


def test_a_forged_node_list_run_and_identity_lead_nowhere(site, bait):
    forged = {"SLURM_STEP_NODELIST": "login,n2", "SLURM_DCPROF_RUN": "../../etc/x",
              "SLURM_CLUSTER_NAME": "another", "SLURM_JOB_USER": "user2", "SLURM_JOB_UID": 2002}
    job = site.srun("-N2", "printenv", "SLURM_STEP_NODELIST", dcprof="quiet", env={
        "LD_PRELOAD": "/run/sandbox/workloads/forge_variables.so",
        **{f"FORGED_{name}": value for name, value in forged.items()}})
    assert job.stdout == "login,n2\n" * 2
    profile = job.profile()
    assert [profile["state"], *map(profile["job"].get, ("run", "cluster", "user", "uid"))] == [
        "complete", "restart-0", "sandbox", "user1", USER1]
    assert "login is not among [reporter] nodes" in log_of(site, "n2")
    assert not bait.contacts.exists()


@contextlib.contextmanager
def counting_opens(folder):
    """Yields a function that lists the names opened there so far, by anyone."""
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        # Closes keep the kernel from folding two opens into one.
        assert libc.inotify_add_watch(events.fileno(), bytes(folder), IN_OPEN | IN_CLOSE) > 0

        def opened():
            data, names = events.read(1 << 16) or b"", []
            while data:
                _, mask, _, length = struct.unpack_from("iIII", data)
                names += [data[16:16 + length].rstrip(b"\0").decode()] if mask & IN_OPEN else []
                data = data[16 + length:]
            return names

        yield opened


def test_a_jobs_files_and_links_are_never_opened_or_followed(site):
    """slurmstepd removes a mark in /tmp that belongs to the job's user: here a link to root's."""
    folder = site.work / "watched"
    folder.mkdir()
    folder.chmod(0o777)
    (folder / "roots").write_text("kept")
    (folder / "roots").chmod(0o600)
    with counting_opens(folder) as opened:
        job = site.sbatch(f"""cd {folder}; echo 123 >own; mv own moved; ln -s roots link
            stat -L link >/dev/null; ln -s $PWD/roots /tmp/.dcprof-told-$UID-$SLURM_JOB_ID-0-0""",
                          "-wn1", dcprof="exact").wait()
        assert f"{folder}/own" in [row["path"] for row in job.profile()["files"]]
        assert opened() == ["own"]
    assert (folder / "roots").read_text() == "kept"
    assert "dcprof-told" not in as_root(site, "n1", "ls -A /tmp")


def test_a_user_reaches_nothing_of_a_running_node(site):
    step = HeldStep(site, *NODES).wait_for_group()
    pids = {program: min(site.pids(program, "n1")) for program in ALL_PROGRAMS}
    connect = "import socket; socket.socket(1, 5).connect('/run/dcprof/collector.sock')"
    attempts = [f'python3 -Sc "{connect}"', "ls /var/spool/dcprof", "cat /var/log/dcprof.log",
                *(f"cat /proc/{pid}/environ" for pid in pids.values())]
    script = "".join(f"{attempt} >/dev/null 2>&1 && echo yes || echo no\n" for attempt in attempts)
    for user, answer in (("user1", "no"), ("root", "yes")):
        assert site.run("sh", "-c", script, user=user, node="n1").stdout.split() == [
            answer] * len(attempts)

    def interfaces(program):
        return re.findall(r"(\w+):", as_root(site, "n1", f"cat /proc/{pids[program]}/net/dev"))

    assert "eth0" in interfaces("dcprof-reporter") and "eth0" not in interfaces("dcprof-collector")

    # Besides the two that peers use, PMIx has a port on loopback.
    sockets = as_root(site, "n1", "ss -Hltnp")
    ports = re.findall(r'(127\.0\.0\.1|0\.0\.0\.0|\*):(\d+) .*"dcprof', sockets)
    assert {"*", "127.0.0.1", "0.0.0.0"} == {address for address, _ in ports}
    sender = Path(__file__).with_name("send_garbage.py").read_text()
    logged = len(log_of(site, "n1"))
    for _, port in ports:
        site.run("python3", "-", "relay", "127.0.0.1", port, input=sender, user="user2", node="n1")
    step.finish().assert_complete()
    assert not re.search("dcprof-reporter (exited|was killed)", log_of(site, "n1")[logged:])

    for path in site.state.glob("log/*/*.log"):
        assert "MUNGE:A" not in path.read_text(errors="replace")


@contextlib.contextmanager
def changed(cluster, command, undo):
    as_root(cluster, "n1", command)
    try:
        yield
    finally:
        as_root(cluster, "n1", undo)


@pytest.mark.parametrize("path", ["/etc/dcprof", "/etc/dcprof/ca.pem", "/run/dcprof", PROGRAMS,
                                  f"{PROGRAMS}/dcprof-launch", "/run/sandbox/dcprof"])
def test_a_path_that_others_can_write_is_refused(site, path):
    with changed(site, f"mkdir -pm 700 /run/dcprof; chmod o+w {path}", f"chmod o-w {path}"):
        job = site.srun("-wn1", "echo", "out", dcprof="quiet")
    assert job.stdout == "out\n" and f"{path} can be written by others" in job.stderr


@pytest.mark.parametrize("key", ["plugin.runtime", "plugin.image", "reporter.token_file"])
def test_a_setting_that_leads_through_a_users_link_is_refused(site, key):
    site.run("ln", "-sf", "/bin/true", "/tmp/link", node="n1")
    with site.configured({"plugin.runtime": "/bin/true", key: "/tmp/link"}):
        job = site.srun("-wn1", "true", dcprof="quiet")
    assert f"/tmp/link belongs to uid {USER1}" in job.stderr


@pytest.mark.parametrize("runtime", ["the container", "none"])
def test_a_user_who_is_first_to_the_spool_or_the_log_gains_nothing(site, runtime):
    """A diskless node might keep both in /tmp. Without the user, both are then used."""
    settings = {"reporter.spool_dir": "/tmp/spool", "plugin.log_file": "/tmp/log",
                **({"plugin.runtime": "none"} if runtime == "none" else {})}
    as_root(site, "n1", "rm -rf /tmp/spool /tmp/log; mkdir -p /run/roots")
    site.run("sh", "-ec", "ln -s /run/roots /tmp/spool; : >/tmp/log", node="n1")

    def after_a_job():
        with site.configured(settings):
            assert site.srun("-wn1", "true", dcprof="quiet").profile()["state"] == "complete"
            wait_until_gone(site, ["n1"])
        return as_root(site, "n1", "stat -Lc %U:%a /tmp/spool /tmp/log; cat /tmp/log")

    assert after_a_job() == "root:755\nuser1:644\n"
    as_root(site, "n1", "rm /tmp/spool /tmp/log")
    assert after_a_job().startswith("dcprof:700\nroot:600\n")


def test_a_spool_that_the_container_cannot_reach_costs_no_profile(site):
    container_runtime()
    with site.configured({"reporter.spool_dir": "/dev/shm/spool"}):
        assert site.srun("-wn1", "true", dcprof="quiet").profile()["state"] == "complete"
    assert "set reporter.spool_dir below /run" in log_of(site, "n1")
