"""`make trial`: runs each pair, follows the advice and scores it (docs/internals/trial.md)."""
import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import printout
import scoring
from harness import BUILD, Cluster
from inputs import PROGRAMS
from pairs import PAIRS
from scoring import Result, Retry, Run

RESULTS = BUILD / "trial"
MAX_REPEATS = 2
MPI_SETTINGS = Path("openmpi/openmpi-mca-params.conf")


def start_cluster():
    """One node that is this machine, with the CPU binding and memory limits of a real site, and
    with Open MPI's own settings in place of the sandbox's."""
    hardware = subprocess.check_output(["/usr/sbin/slurmd", "-C"], text=True).splitlines()[0]
    etc = RESULTS / "etc"
    (etc / MPI_SETTINGS).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy("/etc" / MPI_SETTINGS, etc / MPI_SETTINGS)
    slurm = [f"NodeName=n1 {hardware.split(maxsplit=1)[1]}", "TaskPlugin=task/affinity,task/cgroup",
             "SelectTypeParameters=CR_CPU_Memory", "DefMemPerCPU=2000", "EnforcePartLimits=ALL"]
    return Cluster(os.environ.get("SANDBOX_DIR", RESULTS / "sandbox")).up(1, slurm=slurm, etc=etc)


def empty_folder(folder, keep=()):
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if path.name not in keep:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def lay_out(work, pairs):
    empty_folder(work)
    shutil.copytree(PROGRAMS, work / "programs")
    (work / "inputs").mkdir()
    for prepare in dict.fromkeys(need for pair in pairs for need in pair.needs):
        prepare(work / "inputs")
    subprocess.run(["chmod", "-R", "a+rX", work], check=True)


def submit(cluster, submission):
    """Returns the job, or None if Slurm refused it or it did not end, and what it printed."""
    env = dict(variable.split("=", 1) for variable in submission.variables)
    try:
        if submission.tool == "sbatch":
            job = cluster.sbatch(f"set -eo pipefail\n{submission.command}", *submission.options,
                                 env=env).wait()
            return job, job.output
        job = cluster.srun(*submission.options, *shlex.split(submission.command), env=env,
                           check=False)
        return job, job.stdout + job.stderr
    except (AssertionError, subprocess.TimeoutExpired) as error:
        cluster.run("scancel", "--me")
        return None, f"{error}\n"


def measure(cluster, submission, stem):
    """Runs a job in a clean folder, and keeps its output, profile and report beside `stem`."""
    empty_folder(cluster.work, keep=("inputs", "programs"))
    job, output = submit(cluster, submission)
    stem.with_suffix(".log").write_text(f"$ {submission}\n{output}", errors="surrogateescape")
    record = job and cluster.run("squeue", "--noheader", "--states=all", "--name", job.name,
                                 "--format=%A %T %C").stdout.split()
    if not record:
        return Run(succeeded=False)
    number, state, cpus = record
    run = Run(state == "COMPLETED" and not getattr(job, "returncode", 0), cpus=int(cpus))
    report = cluster.run("dcprof", "report", "--json", "--wait", 30, number, check=False)
    if report.returncode == 0:
        stem.with_suffix(".json").write_text(report.stdout)
        stem.with_suffix(".txt").write_text(cluster.run("dcprof", "report", number).stdout)
        profile = json.loads(report.stdout)
        run.seconds = profile["job"]["end"] - profile["job"]["start"]
        run.findings = profile["findings"]
    return run


def follow_advice(cluster, submission, run, stem):
    """Yields a retry for each finding with options. One that seems slower is measured again."""
    for finding in run.findings:
        if not finding["options"]:
            continue
        advised, name = submission.following(finding["options"]), f"{stem.name}-{finding['id']}"
        retry = Retry(stem.name, finding, [run], [measure(cluster, advised, stem.with_name(name))])
        for repeat in range(1, MAX_REPEATS + 1):
            if not retry.is_slower:
                break
            retry.before.append(measure(cluster, submission,
                                        stem.with_name(f"{name}-without-{repeat}")))
            retry.after.append(measure(cluster, advised, stem.with_name(f"{name}-{repeat}")))
        yield retry


def try_pair(cluster, pair):
    folder, runs, retries = RESULTS / pair.name, [], []
    empty_folder(folder)
    for side, submission in (("flawed", pair.flawed), ("repaired", pair.repaired)):
        runs.append(measure(cluster, submission, folder / side))
        retries += follow_advice(cluster, submission, runs[-1], folder / side)
    return Result(pair, *runs, retries)


def chosen_pairs():
    known = {pair.name: pair for pair in PAIRS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", default=",".join(known), help="names, with commas between")
    names = parser.parse_args().pairs.split(",")
    for name in names:
        if name not in known:
            parser.error(f"there is no pair '{name}'; choose from {', '.join(known)}")
    return [known[name] for name in names]


def main():
    pairs, results, began = chosen_pairs(), [], time.monotonic()
    cluster = start_cluster()
    try:
        lay_out(cluster.work, pairs)
        os.sync()
        for pair in pairs:
            results.append(try_pair(cluster, pair))
            print(*printout.pair_lines(results[-1]), "", sep="\n", flush=True)
    finally:
        cluster.down()
    totals = scoring.totals(results)
    (RESULTS / "table.md").write_text("\n".join(printout.table_lines(results)) + "\n")
    print(*map(printout.total_line, totals), sep="\n")
    print(f"This took {time.monotonic() - began:.0f} s. The profiles, and all of this as a table, "
          f"are in {RESULTS}.")
    return not all(total.is_met for total in totals if total.decides)


if __name__ == "__main__":
    sys.exit(main())
