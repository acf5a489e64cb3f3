"""What the tests of the gather share: a step that ends when told, and a look inside its nodes."""
import collections
import contextlib
import itertools
import re
import subprocess

from harness import wait_until

WRITTEN_BYTES = 8 << 20
SCRIPT = f"""
head -c {WRITTEN_BYTES} /dev/zero >/dev/null
: >"$0/ready-$SLURMD_NODENAME"
until [ -e "$0/end-$SLURMD_NODENAME" ]; do sleep 0.1; done
echo "$SLURMD_NODENAME is done"
"""
RELAY_PORTS = "( sport >= :6900 and sport < :7156 ) or ( dport >= :6900 and dport < :7156 )"
ALL_PROGRAMS = ("dcprofd", "dcprof-collector", "dcprof-reporter", "dcprof-relay")
numbers = itertools.count()
seen_programs = collections.defaultdict(set)


def as_root(cluster, node, script, check=True):
    return cluster.run("sh", "-ec", script, user="root", node=node, check=check).stdout


def log_of(cluster, node):
    path = cluster.state / "log" / node / "dcprof.log"
    return path.read_text(errors="replace") if path.exists() else ""


def spooled(cluster, node, pattern="*"):
    return sorted((cluster.state / "nodes" / node / "spool/dcprof").glob(pattern))


def send_signal(cluster, node, signal, *programs):
    """To whichever of the programs run on that node at this moment."""
    for program in programs:
        cluster.signal(program, node, signal)


def wait_until_gone(cluster, nodes, program="dcprofd"):
    for node in nodes:
        wait_until(lambda: not cluster.pids(program, node), f"{program} on {node} to exit")


def mounts_of(cluster, node):
    return (cluster.proc(node) / "mounts").read_text()


def bpf_programs_of(cluster, node):
    found = set()
    for pid in cluster.pids("dcprof-collector", node):
        with contextlib.suppress(OSError):  # it, or the descriptor, has just gone
            for info in (cluster.proc() / str(pid) / "fdinfo").iterdir():
                found |= set(re.findall(r"prog_id:\s+(\d+)", info.read_text()))
    return found


def loaded_bpf_programs():
    listed = subprocess.run(["/usr/sbin/bpftool", "prog"], text=True, capture_output=True)
    assert listed.stdout or not listed.stderr, listed.stderr
    return set(re.findall(r"^(\d+):", listed.stdout, re.MULTILINE))


@contextlib.contextmanager
def leaving_nothing(cluster, nodes):
    """Afterwards the nodes are in service, and dcprof leaves no process, part, mount or program."""
    mounts = [mounts_of(cluster, node) for node in nodes]
    yield
    for program in ALL_PROGRAMS:
        wait_until_gone(cluster, nodes, program)
    assert not any(spooled(cluster, node) for node in nodes)
    assert [mounts_of(cluster, node) for node in nodes] == mounts
    programs = set().union(*(seen_programs.pop((cluster, node), ()) for node in nodes))
    wait_until(lambda: not programs & loaded_bpf_programs(), "the BPF programs to be freed")
    assert cluster.run("sinfo", "--noheader", "--list-reasons").stdout == ""


class HeldStep:
    """A task on each node that writes a known amount, and then waits to be released."""

    def __init__(self, cluster, *nodes, dcprof="quiet,net,interval=1"):
        self.cluster, self.nodes = cluster, nodes
        self.folder = cluster.work / f"held-{next(numbers)}"
        self.folder.mkdir()
        self.folder.chmod(0o777)
        self.job = cluster.start_srun(f"-N{len(nodes)}", "-w", ",".join(nodes), "sh", "-c", SCRIPT,
                                      self.folder, dcprof=dcprof)
        wait_until(lambda: len(list(self.folder.glob("ready-*"))) == len(nodes), "the tasks")
        for node in nodes:
            seen_programs[cluster, node] |= bpf_programs_of(cluster, node)

    def went_direct(self, node):
        return f"step {self.job.id}.0: uploading directly" in log_of(self.cluster, node)

    def wait_for_group(self):
        """Until the last node has sent something over MPI, or has given up on that."""
        node = self.nodes[-1]
        wait_until(lambda: self.went_direct(node)
                   or as_root(self.cluster, node, f"ss -Htn state established '{RELAY_PORTS}'"),
                   "the group to form")
        return self

    def so_far(self):
        return self.job.profile_so_far() or {"nodes": []}

    def wait_for_figures(self, node):
        wait_until(lambda: any(row["node"] == node and (row["write_bytes"] or 0) >= WRITTEN_BYTES
                               for row in self.so_far()["nodes"]), f"the figures of {node}")
        return self

    def release(self, *nodes):
        for node in nodes or self.nodes:
            (self.folder / f"end-{node}").touch()

    def finish(self):
        """Whatever has happened to dcprof, the job must be unharmed."""
        self.release()
        self.job.wait()
        assert sorted(self.job.stdout.splitlines()) == [f"{node} is done" for node in self.nodes]
        return self

    def assert_complete(self, gather=None):
        """Each node counts, and only once."""
        def complete_profile():
            profile = self.job.profile()
            return profile["state"] == "complete" and profile

        profile = wait_until(complete_profile, "a complete profile")
        assert {row["node"]: row["write_bytes"] // WRITTEN_BYTES for row in profile["nodes"]} == \
            dict.fromkeys(self.nodes, 1)
        assert profile["totals"]["write_bytes"] // WRITTEN_BYTES == len(self.nodes)
        assert not profile["quality"]["missing_nodes"]
        assert gather in (None, profile["quality"]["gather"])
        return profile

    def assert_partial(self, *missing):
        profile = self.job.profile()
        assert (profile["state"], profile["quality"]["missing_nodes"]) == ("partial", [*missing])
        said = " ".join(profile["quality"]["blind_spots"])
        assert all(node in said for node in missing)
        written = {row["node"]: row["write_bytes"] for row in profile["nodes"]}
        assert all(written[node] // WRITTEN_BYTES == 1 for node in set(self.nodes) - set(missing))
        return written
