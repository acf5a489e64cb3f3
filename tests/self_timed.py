"""Jobs that time themselves, for the tests and the benchmark of the time layer."""
import json
import os
from dataclasses import dataclass, field

from harness import WORKLOADS

SECONDS = object()
ONE_CPU = min(os.sched_getaffinity(0))


@dataclass
class Scenario:
    arguments: list  # of srun
    env: dict = field(default_factory=dict)

    def run(self, cluster, seconds):
        """The job's profile, and what each rank says of itself, by its number."""
        words = [seconds if word is SECONDS else word for word in self.arguments]
        job = cluster.srun(*words, dcprof="time,node,quiet", env=self.env)
        reports = [json.loads(line) for line in job.stdout.splitlines() if line.startswith("{")]
        return job.profile(), {report["rank"]: report for report in reports}


def timed(*phases):
    return Scenario(["timed", SECONDS, *phases])


def install_stand_ins(cluster):
    """Puts the stand-ins for GPU libraries where jobs start."""
    for library in WORKLOADS.glob("lib*.so*"):
        (cluster.work / library.name).write_bytes(library.read_bytes())


SCENARIOS = {
    "Open MPI, shared memory": Scenario(["-N1", "-n2", "--mpi=pmix", "mpi_timed", SECONDS]),
    "Open MPI, TCP": Scenario(["-N2", "-n2", "--mpi=pmix", "mpi_timed", SECONDS]),
    "MPICH, shared memory": Scenario(["-N1", "-n2", "--mpi=pmi2", "mpich_timed", SECONDS]),
    "MPICH, TCP": Scenario(["-N2", "-n2", "--mpi=pmi2", "mpich_timed", SECONDS],
                           {"UCX_TLS": "tcp,self"}),
    "Open MPI, yielding on one core": Scenario(
        ["-N1", "-n2", "--mpi=pmix", "taskset", "-c", ONE_CPU, "mpi_timed", SECONDS],
        {"OMPI_MCA_mpi_yield_when_idle": "1"}),
    "two ranks on one core": Scenario(
        ["-N1", "-n2", "taskset", "-c", ONE_CPU, "timed", SECONDS, "compute"]),
    "sleeper": timed("sleep", "sleep", "compute"),
    "fsync": timed("fsync", "fsync", "compute", "sleep"),
    "cold mapped file": timed("mapped", "mapped", "compute"),
    "sockets and kernel": timed("network", "kernel", "sleep"),
    "GPU stand-ins": timed("library=./libcuda.so.1", "library=./libamdhip64.so",
                           "library=./libnccl.so.2", "compute", "sleep"),
    "idle helpers": timed("helpers", "compute", "sleep"),
    "team of threads": timed("team", "network"),
    "under a shell": Scenario(["bash", "-c", 'timed "$0" compute network; true', SECONDS]),
}
