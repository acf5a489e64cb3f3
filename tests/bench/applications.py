"""The programs that slowdown.py times. Each runs for about the seconds it is given, and its pace is
the seconds that it took for a fixed piece of work."""
import re
import statistics
from pathlib import Path

# A melt that also writes a trajectory, so that there are file bytes to see.
LAMMPS_INPUT = """
units lj
atom_style atomic
lattice fcc 0.8442
region box block 0 12 0 12 0 12
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify every 20 delay 0 check no
fix 1 all nve
run 100
dump 1 all atom 1000 melt.out
timer timeout {seconds} every 20
run 10000000
"""
HPCC_EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
# bash -c REPEAT SECONDS COMMAND...: prints when each run began and ended.
REPEAT = """
while start=$EPOCHREALTIME && "$@" >/dev/null; do
    echo "$start $EPOCHREALTIME"
    [ $SECONDS -lt "$0" ] || exit 0
done
exit 1"""
TRANSPORTS = {"shared memory": "vader", "TCP": "tcp"}


def mpirun(transport):
    return ["mpirun", "-n", "2", "--mca", "pml", "ob1", "--mca", "btl_tcp_if_include", "lo",
            "--mca", "btl", f"{TRANSPORTS[transport]},self"]


class Application:
    ranks = 2
    is_bystander = False
    result_file = None  # it grows by every byte that is written to it

    def __init__(self, transport):
        self.transport = transport
        self.name = f"{self.title}, {transport}"

    def paces_compare(self, seconds):
        """Whether a run of that length does the same work as a short one."""
        return True


class Lammps(Application):
    title, result_file = "LAMMPS", "melt.out"

    def prepare(self, folder, seconds, rank_prefix):
        (folder / "in.melt").write_text(LAMMPS_INPUT.format(seconds=seconds))
        return [*mpirun(self.transport), *rank_prefix, "lmp", "-log", "none", "-in", "in.melt"]

    def pace(self, output):
        seconds, steps = re.findall(r"Loop time of (\S+) on .* for (\d+) steps", output)[-1]
        return float(seconds) / int(steps)


class Hpcc(Application):
    """It cannot be told how long to run, so the problem's size is chosen for the time: one that
    takes about a minute, or a small one that is run again and again, start-up included."""
    title, result_file = "HPCC", "hpccoutf.txt"
    SHORT_SIZE = 600
    MINUTE_SIZES = {"shared memory": 5300, "TCP": 3000}

    def size(self, seconds):
        return self.MINUTE_SIZES[self.transport] if float(seconds) >= 30 else self.SHORT_SIZE

    def paces_compare(self, seconds):
        return self.size(seconds) == self.SHORT_SIZE

    def prepare(self, folder, seconds, rank_prefix):
        lines = HPCC_EXAMPLE.read_text().splitlines()
        lines[5], lines[10], lines[11] = f"{self.size(seconds)} Ns", "1 Ps", "2 Qs"
        (folder / "hpccinf.txt").write_text("\n".join(lines) + "\n")
        return ["bash", "-c", REPEAT, str(seconds if self.paces_compare(seconds) else 0),
                *mpirun(self.transport), *rank_prefix, "hpcc"]

    def pace(self, output):
        return statistics.mean(float(end) - float(start)
                               for start, end in map(str.split, output.splitlines()))


class RestartedHpcc(Hpcc):
    """A worst case of start-ups: MPI is launched every second or two."""
    title = "HPCC restarted"

    def size(self, seconds):
        return self.SHORT_SIZE


class Storm(Application):
    """A worst case. As a bystander it runs beside a profiled job that does nothing."""
    TITLES = {"getppid": "getppid loop", "write": "1-byte writes", "pingpong": "ping-pong, TCP"}
    NEIGHBOURS = 40

    def __init__(self, kind, is_bystander=False):
        self.kind, self.is_bystander = kind, is_bystander
        self.name = ("bystander: " if is_bystander else "") + self.TITLES[kind]
        self.ranks = 2 if kind == "pingpong" else 1

    def prepare(self, folder, seconds, rank_prefix):
        launcher = mpirun("TCP") if self.ranks > 1 else []
        return [*launcher, *rank_prefix, "mpi_storm", self.kind, str(seconds)]

    @staticmethod
    def laps(output):
        return [(float(seconds), hooked == "1")
                for seconds, hooked in map(str.split, output.splitlines())]

    def pace(self, output):
        return statistics.mean(seconds for seconds, _ in self.laps(output))

    def percent_lost_to_hooks(self, output):
        """Sets each lap under the hooks against the nearest laps without them, which cancels the
        drift in the machine's speed."""
        laps = self.laps(output)
        free = [seconds for seconds, hooked in laps if not hooked]
        assert free, "the hooks never left: is another tracer running?"
        lost, passed = 0, 0
        for seconds, hooked in laps:
            if hooked:
                near = free[max(passed - self.NEIGHBOURS, 0):passed + self.NEIGHBOURS]
                lost += seconds - statistics.mean(near)
            passed += not hooked
        return 100 * lost / (sum(seconds for seconds, _ in laps) - lost)
