#!/usr/bin/python3
"""The time layer's error at the default rate: each share of programs that time themselves, and
LAMMPS's MPI share against its own timing table. Usage: time_accuracy.py [SECONDS [NAME...]]"""
import re
import sys
import tempfile

from harness import Cluster
from self_timed import SCENARIOS, install_stand_ins

TARGET_POINTS = 3

# The liquid fills only part of the box, so the first rank has more to do.
LAMMPS_INPUT = """
units lj
atom_style atomic
processors 2 1 1
lattice fcc 0.8442
region box block 0 24 0 12 0 12
region liquid block 0 19 0 12 0 12
create_box 1 box
create_atoms 1 region liquid
mass 1 1.0
velocity all create 0.7 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify every 20 delay 0 check no
fix 1 all nve
timer full sync timeout {seconds} every 10
run 10000000
"""


def percentages(time):
    return {share[:-2]: 100 * seconds / sum(time.values()) for share, seconds in time.items()}


def print_row(name, rank, measured, truth):
    error = max(abs(measured[share] - truth[share]) for share in truth)
    shares = ", ".join(f"{share} {measured[share]:.1f}/{truth[share]:.1f}" for share in truth
                       if max(measured[share], truth[share]) >= 1)
    print(f"{name:32}{rank:>5}{error:7.1f}{' ' if error <= TARGET_POINTS else '!'} {shares}",
          flush=True)


def compare_lammps(cluster, seconds):
    """Comm and Sync are its time in and around MPI; Comm also holds its packing of messages."""
    (cluster.work / "in.melt").write_text(LAMMPS_INPUT.format(seconds=round(seconds)))
    job = cluster.srun("-N1", "-n2", "--mpi=pmix", "lmp", "-log", "none", "-in", "in.melt",
                       dcprof="time,quiet")
    table = re.findall(r"^(Comm|Sync) .*\| *([\d.]+)$", job.stdout, re.M)
    # Its table has no share for waiting for a CPU, which falls on all of its sections.
    time = {**job.profile()["totals"]["time"], "cpu_wait_s": 0}
    print_row("LAMMPS (Comm + Sync)", "all", percentages(time),
              {"mpi": sum(float(percent) for _, percent in table)})


def main(seconds=20, *names):
    with tempfile.TemporaryDirectory() as state:
        cluster = Cluster(state).up(nodes=2)
        try:
            install_stand_ins(cluster)
            print(f"{'program':32}{'rank':>5}{'error':>7}  percent of wall time: dcprof/truth")
            for name in names or [*SCENARIOS, "LAMMPS"]:
                if name == "LAMMPS":
                    compare_lammps(cluster, float(seconds))
                    continue
                profile, truths = SCENARIOS[name].run(cluster, seconds)
                for rank in profile["ranks"]:
                    print_row(name, rank["rank"], percentages(rank["time"]),
                              percentages(truths[rank["rank"]]["time"]))
        finally:
            cluster.down()


if __name__ == "__main__":
    main(*sys.argv[1:])
