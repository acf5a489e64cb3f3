"""What every test may use: the built programs, waiting on a condition, and sandbox clusters.

    def test_bytes(cluster):                      # the shared three-node cluster
        job = cluster.srun("-N2", "my_workload")  # adds --dcprof; job.id, job.stdout, job.stderr
        assert job.profile()["totals"]["tcp_tx_bytes"] == 1000

    def test_fault(make_cluster):                 # a private one, for anything that does damage
        cluster = make_cluster(nodes=1, settings={"collector.linger_s": 1})
        cluster.service("stop", "server")

Workloads are on PATH in the cluster. Commands start in `cluster.work`, which is the same folder
here and there. `cluster.state / "log" / NODE` is that node's /var/log, and
`cluster.state / "nodes" / NODE / "spool"` its /var/spool.
"""
import contextlib
import functools
import itertools
import json
import os
import re
import subprocess
import time
from pathlib import Path
from signal import Signals, pidfd_send_signal

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("B", "build")
BIN = BUILD / "bin"
WORKLOADS = BUILD / "workloads"

# Deadlines only end a test that has already failed, so they are generous.
PATIENCE_S = 120

# srun exits before slurmctld has heard that its nodes are free, and Slurm starts nothing on a node
# where a job is still completing. So any srun that closely follows another may print these lines.
QUEUE_NOTICE = re.compile(
    r"^srun: job \d+ (queued and waiting for|has been allocated) resources\n", re.M)


def wait_until(condition, what="the condition", timeout=PATIENCE_S):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)
    return value


@functools.cache
def build_workloads():
    """For a run of pytest by hand; `make test` has built them."""
    subprocess.run(["make", "-s", "-C", ROOT, "workloads"], check=True)


class Command:
    """A command running in a cluster. After wait(), it has stdout, stderr and returncode."""

    def __init__(self, argv, env):
        self.argv = argv
        self.stdout = self.stderr = self.returncode = None
        self.process = subprocess.Popen(argv, env=env, text=True, errors="surrogateescape",
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE)

    def wait(self, check=True, timeout=PATIENCE_S, input=None):
        try:
            self.stdout, self.stderr = self.process.communicate(input, timeout)
        finally:
            self.process.kill()
        self.returncode = self.process.returncode
        assert not check or self.returncode == 0, \
            f"{self.argv[1:]} gave {self.returncode}:\n{self.stdout}{self.stderr}"
        return self


class Job:
    """A Slurm job with a name of its own, by which it finds its ID."""

    def __init__(self, cluster, name, user):
        self.cluster, self.name, self.user = cluster, name, user
        self._id = None

    @property
    def id(self):
        if self._id is None:
            self._id = int(wait_until(lambda: self._query("%A"), "the job to be submitted")[0])
        return self._id

    def _query(self, field):
        return self.cluster.run("squeue", "-h", "-t", "all", "-n", self.name, "-o", field
                                ).stdout.split()

    def wait_for_state(self, *states):
        """Waits until the job, or each of its parts, is in one of Slurm's states."""
        wait_until(lambda: (now := self._query("%T")) and set(now) <= set(states),
                   f"job {self.name} to be {' or '.join(states)}")
        return self

    def profile(self, step=None):
        """The finished profile of a step, or of the whole job."""
        return self.cluster.profile(self.id if step is None else f"{self.id}.{step}", self.user)

    def profile_so_far(self):
        """That of its first step at this moment, or None."""
        report = self.cluster.run("dcprof", "report", "--json", f"{self.id}.0", user=self.user,
                                  check=False)
        return json.loads(report.stdout) if report.returncode == 0 else None


class SrunJob(Job):
    """Once it has ended, it has its command's stdout, stderr and returncode."""

    command = None

    def wait(self, **options):
        self.command.wait(**options)
        self.stdout, self.stderr = self.command.stdout, QUEUE_NOTICE.sub("", self.command.stderr)
        self.returncode = self.command.returncode
        return self

    def profile(self, step=0):
        return super().profile(step)


class BatchJob(Job):
    def wait(self):
        return self.wait_for_state("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY")

    @property
    def output(self):
        """Its stdout and stderr so far."""
        path = self.cluster.work / f"{self.name}.out"
        return path.read_text(errors="surrogateescape") if path.exists() else ""


class Cluster:
    """A sandbox. Arguments may be numbers or paths; `env` adds environment variables."""

    def __init__(self, state):
        self.state = Path(state)
        self.work = self.state / "work"
        self.config = self.state / "etc/dcprof/dcprof.conf"
        self._numbers = itertools.count()

    def _sandbox(self, *arguments):
        return Command([str(ROOT / "scripts/sandbox"), *map(str, arguments)],
                       {**os.environ, "SANDBOX_DIR": str(self.state)})

    def up(self, nodes=3, settings=None, slurm=(), etc=None):
        """settings: {"section.key": value} for dcprof.conf; slurm: lines for slurm.conf;
        etc: a folder of files to add to /etc."""
        options = [word for key, value in (settings or {}).items()
                   for word in ("--set", f"{key}={value}")]
        options += [word for line in slurm for word in ("--slurm", line)]
        options += ["--etc", etc] if etc else []
        build_workloads()
        self._sandbox("up", "--nodes", nodes, *options).wait(timeout=1200)
        return self

    def down(self):
        self._sandbox("down").wait()

    def service(self, action, name, node="login"):
        """Starts, stops or restarts server, slurmctld, slurmd or munged; returns when done."""
        self._sandbox("service", action, name, "--node", node).wait()

    @contextlib.contextmanager
    def configured(self, settings):
        """Changes dcprof.conf for a while. The plugin reads it at each step; daemons at start."""
        original = self.config.read_text()
        with self.config.open("a") as file:
            for name, value in settings.items():
                file.write("[{}]\n{} = {}\n".format(*name.split("."), value))
        try:
            yield
        finally:
            self.config.write_text(original)

    def start(self, *command, user="user1", node="login", env=None):
        assignments = [f"{name}={value}" for name, value in (env or {}).items()]
        return self._sandbox("run", "--user", user, "--node", node, "--",
                             *(["env", *assignments] if env else []), *command)

    def run(self, *command, check=True, timeout=PATIENCE_S, input=None, **options):
        return self.start(*command, **options).wait(check, timeout, input)

    def _job_options(self, kind, dcprof, user):
        job = kind(self, f"job{os.getpid()}-{next(self._numbers)}", user)
        flag = [] if dcprof is None else [f"--dcprof={dcprof}" if dcprof else "--dcprof"]
        return job, ["--job-name", job.name, *flag]

    def start_srun(self, *arguments, dcprof="", user="user1", env=None):
        """dcprof: the flag's LIST, or None for no flag. Call wait() on the result."""
        job, options = self._job_options(SrunJob, dcprof, user)
        job.command = self.start("srun", *options, *arguments, user=user, env=env)
        return job

    def srun(self, *arguments, check=True, timeout=PATIENCE_S, input=None, **options):
        job = self.start_srun(*arguments, **options)
        return job.wait(check=check, timeout=timeout, input=input)

    def sbatch(self, script, *arguments, dcprof="", user="user1", env=None):
        """Submits the body of a shell script and returns at once. Call wait() on the result."""
        job, options = self._job_options(BatchJob, dcprof, user)
        submitted = self.run("sbatch", "--parsable", "--output", f"{job.name}.out", *options,
                             *arguments, input=f"#!/bin/bash\n{script}\n", user=user, env=env)
        job._id = int(submitted.stdout)
        return job

    def profile(self, job, user="user1"):
        """The finished profile of JOB, as `dcprof report` names it."""
        return json.loads(self.run("dcprof", "report", "--json", "--wait", PATIENCE_S - 20, job,
                                   user=user).stdout)

    def proc(self, node=None):
        """The cluster's own /proc, as seen from here; or the folder there of a node's holder."""
        proc = Path(f"/proc/{(self.state / 'init.pid').read_text().split()[0]}/root/proc")
        return proc / (self.state / "nodes" / node / "pid").read_text().strip() if node else proc

    def pids(self, program, node):
        """The live processes of that name on one node, as the cluster numbers them."""
        machine, found = os.readlink(self.proc(node) / "ns/uts"), []
        for process in self.proc().glob("[0-9]*"):
            with contextlib.suppress(OSError):  # it has ended; a zombie has no namespaces
                if ((process / "comm").read_bytes()[:-1] == program[:15].encode()
                        and os.readlink(process / "ns/uts") == machine):
                    found.append(int(process.name))
        return sorted(found)

    def signal(self, program, node, signal="KILL"):
        """Signals the processes of that name that are on one node now, and returns their pids."""
        pids = self.pids(program, node)
        for pid in pids:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                process = os.open(self.proc() / str(pid), os.O_RDONLY)
                try:
                    pidfd_send_signal(process, Signals[f"SIG{signal}"])
                finally:
                    os.close(process)
        return pids

    def kill(self, program, node, signal="KILL"):
        """The same, once there are any."""
        wait_until(lambda: self.signal(program, node, signal), f"{program} on {node}")

    def logs(self, lines=15):
        """The end of dcprof's logs and the errors in Slurm's, to show beside a failure."""
        parts = []
        for path in sorted(self.state.glob("log/*/*.log")):
            text = path.read_text(errors="replace").splitlines()
            if path.stem not in ("dcprof", "server"):
                text = [line for line in text if re.search("error|dcprof", line)]
            if text:
                parts += [f"--- {path.relative_to(self.state)}", *text[-lines:]]
        return "\n".join(parts)
