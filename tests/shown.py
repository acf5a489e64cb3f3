"""Profiles written by hand, for the tests of what the terminal and the page say about them."""
import json
import os
import time

import generated

ENVIRONMENT = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "DCPROF_CONF": "/dev/null"}
WARNING = {"id": "imbalance", "severity": "critical", "seconds_lost": 30, "message": "Uneven.",
           "advice": "Even it out."}

# The job's columns, and the words for them.
ENDINGS = [
    ({"outcome": "completed"}, "completed"),
    ({"outcome": "failed", "exit_code": 3}, "failed with exit code 3"),
    ({"outcome": "failed", "exit_code": 137, "failed_exit_code": 7}, "failed with exit code 7"),
    ({"outcome": "signal", "exit_code": 139, "signal": "SIGSEGV", "failed_rank": 1},
     "SIGSEGV in rank 1"),
    ({"outcome": "signal", "exit_code": 134, "signal": "SIGABRT"}, "killed by SIGABRT"),
    # A program may catch Slurm's SIGTERM and exit with 0.
    ({"outcome": "timeout", "exit_code": 0}, "time limit reached"),
    ({"outcome": "cancelled", "exit_code": 143}, "cancelled"),
    ({"outcome": "out_of_memory", "exit_code": 137}, "out of memory"),
    ({"outcome": "preempted", "exit_code": 143}, "preempted"),
    ({"outcome": "node_failure", "exit_code": None}, "node failure"),
    ({"exit_code": 139}, "exit code 139"),
]


def profile(job=None, **members):
    """Four ranks on one node for 80 s, with a finding unless `members` has others."""
    part = generated.part(0, 1, 4, job=job)
    del part["part"]
    return {**part, "state": "complete", "findings": [WARNING], **members}


def running(tables_age_s):
    """Its totals are 20 s old. With None, it has sent nothing else."""
    now = time.time()
    whole = profile({"start": now - 320, "end": None, "exit_code": None, "updated": now - 20,
                     "tables_updated": tables_age_s and now - 20 - tables_age_s},
                    state="running", series=[])
    kept = ("schema", "state", "job", "quality", "totals", "nodes")
    return whole if tables_age_s else {name: whole[name] for name in kept}


def step(name, outcome, exit_code, ends_after_s=1, **more):
    return {"step": name, "run": name, "state": "complete", "outcome": outcome,
            "exit_code": exit_code, "end": generated.START + ends_after_s, **more}


def report(dcprof, shown, *options, **environment):
    return dcprof("report", *options, "-", input=json.dumps(shown),
                  env={**ENVIRONMENT, **environment}, encoding="utf-8")


def flat(result):
    return " ".join(result.stdout.split())
