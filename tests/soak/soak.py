"""`make soak`: thousands of steps on three nodes, while dcprof's programs are killed at random.

Nothing is killed on n1, so its daemons live through their peers' deaths for the whole run, and
show any leak. For the same reason the server is spared after the first fifth.
"""
import argparse
import collections
import json
import os
import random
import re
import sys
import time

import verdicts
from harness import BUILD, Cluster, wait_until
from spool_watch import SpoolWatch
from verdicts import UNIT_BYTES, Step

NODES = SPARED, *STRUCK = "n1", "n2", "n3"
DAEMONS = ("dcprofd", "dcprof-collector", "dcprof-reporter")
PLACEMENTS = {"n1": 5, "n2": 3, "n3": 3, "n1,n2": 3, "n1,n3": 2, "n2,n3": 2, "n1,n2,n3": 1}
STEPS_PER_JOB, JOBS_PER_ROUND, STEPS_PER_KILL = 25, 4, 10
STEPS_PER_ROUND = STEPS_PER_JOB * JOBS_PER_ROUND
FULL_STEPS = 2000
GROUPS_UNTIL_RENEWAL = 250
SERVER_WARM_UP_ROUNDS = 9  # its 16 MB cache of the database takes about 600 steps to fill
ROUND_PATIENCE_S = 1200
SETTINGS = {"collector.linger_s": 3600, "collector.first_checkpoint_s": 0.3,
            "reporter.join_timeout_s": 10, "reporter.ack_timeout_s": 5, "server.silence_s": 30}


def draw_step(dice):
    [nodes] = dice.choices(list(PLACEMENTS), PLACEMENTS.values())
    return Step(nodes.split(","), units=dice.randint(1, 32), status=dice.choice([0, 0, 0, 3]),
                pause_s=dice.choice([0, 0, 0.1, 0.5]))


def command_of(step):
    task = (f"head -c {step.units * UNIT_BYTES} /dev/zero >/dev/null; sleep {step.pause_s}; "
            f"echo ran; exit {step.status}")
    return (f"srun --dcprof=quiet -N{len(step.nodes)} -n{len(step.nodes)} -w{','.join(step.nodes)} "
            f"sh -c '{task}'; echo status $?")


class Soak:
    def __init__(self, cluster, seed):
        self.cluster, self.dice = cluster, random.Random(seed)
        self.watch = SpoolWatch(cluster, NODES)
        self.steps, self.problems = [], []
        self.kills = collections.Counter()
        self.samples = collections.defaultdict(list)
        self.mounts = self.read_mounts()

    def read_mounts(self):
        return [(self.cluster.proc(node) / "mounts").read_text() for node in NODES]

    def submit(self, steps):
        job = self.cluster.sbatch("\n".join(map(command_of, steps)), "-N3", dcprof=None)
        for number, step in enumerate(steps):
            step.job, step.number = job.id, number
        self.steps += steps
        return job

    def strike(self, program, node):
        self.kills[program] += bool(self.cluster.signal(program, node))
        if program == "dcprof-server":
            wait_until(lambda: not self.cluster.pids(program, node), "the server to die")
            self.cluster.service("start", "server")

    def run_round(self, strikes_server):
        """The seed fixes the steps, the victims, and after how many steps each is struck."""
        scripts = [[draw_step(self.dice) for _ in range(STEPS_PER_JOB)]
                   for _ in range(JOBS_PER_ROUND)]
        victims = [(program, node) for program in (*DAEMONS, "dcprof-relay") for node in STRUCK]
        victims += [("dcprof-server", "login")] * (3 if strikes_server else 0)
        jobs = [self.submit(steps) for steps in scripts]

        def wait_for_steps(count):
            wait_until(lambda: sum(job.output.count("status ") for job in jobs) >= count,
                       f"{count} steps of the round", ROUND_PATIENCE_S)

        for count in sorted(self.dice.sample(range(STEPS_PER_ROUND),
                                             STEPS_PER_ROUND // STEPS_PER_KILL)):
            wait_for_steps(count)
            self.strike(*self.dice.choice(victims))
        wait_for_steps(STEPS_PER_ROUND)
        for job, steps in zip(jobs, scripts):
            job.wait_for_state("COMPLETED")
            self.problems += verdicts.harmed_output(steps, job.output)

    def wait_for_rest(self, node):
        spool = self.cluster.state / "nodes" / node / "spool/dcprof"
        wait_until(lambda: not any(spool.iterdir()) and not self.cluster.pids("dcprof-relay", node),
                   f"{node} to deliver what it holds")

    def measure(self, program, node):
        def read():
            try:
                [pid] = self.cluster.pids(program, node)
                process = self.cluster.proc() / str(pid)
                memory = re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())
                return {"pid": pid, "memory_kb": int(memory[1]),
                        "descriptors": len(os.listdir(process / "fd"))}
            except (OSError, ValueError, TypeError):  # the reporter is being renewed
                return None

        self.samples[program].append(wait_until(read, f"one {program} on {node}"))
        return "{memory_kb:6} kB {descriptors:3} fd".format(**self.samples[program][-1])

    def run_rounds(self, count):
        print("steps", *(f"{name:>16}" for name in (*DAEMONS, "dcprof-server")), sep="  ")
        for number in range(count):
            strikes_server = number < count / 5
            self.run_round(strikes_server)
            self.wait_for_rest(SPARED)
            self.watch.finals()
            if strikes_server:
                self.samples["dcprof-server"].clear()
            print(f"{len(self.steps):5}", *(self.measure(name, SPARED) for name in DAEMONS),
                  self.measure("dcprof-server", "login"), sep="  ", flush=True)

    def fetch_profiles(self):
        """A spool whose dcprofd was killed is sent at that node's next step."""
        last = self.cluster.srun("-N3", "true", dcprof="quiet")
        last.profile()
        for node in NODES:
            self.wait_for_rest(node)
        wait_until(lambda: not json.loads(self.cluster.run(
            "dcprof", "api", "/api/v1/jobs?state=running").stdout)["jobs"], "every step to end")
        site, token = re.match(r"(.*)/\?token=(.*)", self.cluster.run("dcprof", "login").stdout
                               ).groups()
        for first in range(0, len(self.steps), STEPS_PER_ROUND):
            steps = self.steps[first:first + STEPS_PER_ROUND]
            urls = [f"{site}/api/v1/jobs/{step.job}/steps/{step.number}" for step in steps]
            answers = self.cluster.run("curl", "-sS", "--oauth2-bearer", token, "--write-out",
                                       "\v%{http_code}\f", *urls, timeout=ROUND_PATIENCE_S).stdout
            for step, answer in zip(steps, answers.split("\f")):
                text, status = answer.split("\v")
                assert status in ("200", "404"), f"the server answers {status} for {step.name}"
                step.profile = json.loads(text) if status == "200" else None
        return last.id

    def check_lives(self):
        lives = {name: len({sample["pid"] for sample in samples})
                 for name, samples in self.samples.items()}
        groups = sum(len(step.nodes) > 1 and SPARED in step.nodes for step in self.steps)
        renewals = lives.pop("dcprof-reporter") - 1
        print(f"{SPARED} was in {groups} groups, and renewed its reporter {renewals} times")
        if not groups // (GROUPS_UNTIL_RENEWAL + STEPS_PER_ROUND) <= renewals \
                <= groups // GROUPS_UNTIL_RENEWAL:
            yield f"the reporter is to be renewed after each {GROUPS_UNTIL_RENEWAL} groups"
        yield from (f"{name} died by itself" for name, count in lives.items() if count > 1)
        for node in NODES:
            log = (self.cluster.state / "log" / node / "dcprof.log").read_text(errors="replace")
            deaths = r"signal \d+" if node == SPARED else r"signal (?!9$)\d+"
            yield from (f"{node}: {line}" for line in log.splitlines()
                        if re.search(f"killed by {deaths}|does not respond|dropped", line))

    def check_nodes(self):
        if reasons := self.cluster.run("sinfo", "--noheader", "--list-reasons").stdout:
            yield f"Slurm took nodes out of service:\n{reasons}"
        for node in NODES:
            self.cluster.signal("dcprofd", node, "TERM")
            wait_until(lambda: not any(self.cluster.pids(name, node) for name in DAEMONS),
                       f"the daemons of {node} to leave")
        if self.read_mounts() != self.mounts:
            yield "a node's mounts have changed"

    def judge(self):
        last_job = self.fetch_profiles()
        spooled = collections.Counter({key: count for key, count in self.watch.finals().items()
                                       if key[0] != last_job})
        states = collections.Counter(step.profile["state"] if step.profile else "no profile"
                                     for step in self.steps)
        print(f"kills: {dict(self.kills)}\nsteps: {dict(states)}\n"
              f"final parts: {spooled.total()} spooled, "
              f"{sum(len(step.whole_nodes) for step in self.steps)} stored")
        self.problems += verdicts.lost_parts(self.steps, spooled)
        for step in self.steps:
            self.problems += verdicts.wrong_profile(step, SPARED)
        if len(self.steps) < FULL_STEPS:
            print(f"growth is not judged: it takes {FULL_STEPS} steps to tell it from warming up")
        else:
            for program, samples in self.samples.items():
                warm_up = SERVER_WARM_UP_ROUNDS if program == "dcprof-server" else 0
                self.problems += verdicts.growth(program, samples[warm_up:])
        self.problems += [*self.check_lives(), *self.check_nodes()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=FULL_STEPS, help="rounded up to hundreds")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps takes a positive number")
    cluster = Cluster(os.environ.get("SANDBOX_DIR", BUILD / "soak")).up(len(NODES), SETTINGS)
    began = time.monotonic()
    try:
        soak = Soak(cluster, options.seed)
        soak.run_rounds(-(-options.steps // STEPS_PER_ROUND))
        soak.judge()
    finally:
        cluster.down()
    print(*soak.problems, f"{len(soak.problems)} problems in {time.monotonic() - began:.0f} s; "
          f"the logs are in {cluster.state}/log", sep="\n")
    return bool(soak.problems)


if __name__ == "__main__":
    sys.exit(main())
