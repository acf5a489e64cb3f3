"""dcprof and its peers, each as something that a command can be run under."""
import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import BIN, wait_until

SYSTEM_PATH = os.environ["PATH"] + ":/usr/sbin"
SRUN_INTERVAL_S = "5"


class Tracer:
    """By itself, none. `prefix` goes before the command, and `rank_prefix` before each rank."""
    name = "untraced"
    absence = None  # why it cannot be used here
    taxes_bystanders = True
    prefix = rank_prefix = ()

    @contextlib.contextmanager
    def active(self, folder):
        yield

    def profile(self):
        return None


class Dcprof(Tracer):
    def __init__(self, name, *options):
        self.name, self.options = name, options

    @contextlib.contextmanager
    def active(self, folder):
        self.output = folder / "profile.json"
        self.prefix = [BIN / "dcprof", "run", *self.options, "--interval", SRUN_INTERVAL_S,
                       "--json", "-o", self.output, "--"]
        yield

    def profile(self):
        return json.loads(self.output.read_text())


class Darshan(Tracer):
    name, taxes_bystanders = "Darshan", False
    library = os.environ.get("DARSHAN_LIB", "")
    absence = None if os.path.isfile(library) else "DARSHAN_LIB does not name a libdarshan.so"

    @contextlib.contextmanager
    def active(self, folder):
        self.rank_prefix = ["env", f"LD_PRELOAD={self.library}", "DARSHAN_ENABLE_NONMPI=1",
                            f"DARSHAN_LOGPATH={folder}"]
        yield
        assert list(folder.glob("*.darshan")), "Darshan wrote no log"


class Strace(Tracer):
    name, taxes_bystanders = "strace", False
    rank_prefix = ["strace", "-f", "-tt", "-T", "-o", "/dev/null"]


def link_count(pid):
    return sum("perf_event" in (target := os.path.realpath(fd)) or "bpf_link" in target
               for fd in Path(f"/proc/{pid}/fd").iterdir())


@contextlib.contextmanager
def libbpf_tool(command, links):
    """They need tracefs, which they get in a mount namespace of their own."""
    tool = subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; exec "$@"',
         "sh", *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
        env={"PATH": SYSTEM_PATH})
    try:
        wait_until(lambda: link_count(tool.pid) >= links, f"{command[0]} to attach", timeout=30)
        yield
    finally:
        tool.send_signal(signal.SIGINT)
        tool.wait()


def missing(program):
    return None if shutil.which(program, path=SYSTEM_PATH) else f"{program} is not installed"


def own_cgroup():
    """This process's folder in the unified hierarchy."""
    root = subprocess.run(["findmnt", "-nfo", "TARGET", "-t", "cgroup2"], capture_output=True,
                          text=True).stdout.strip()
    path = Path("/proc/self/cgroup").read_text().partition("0::")[2].strip()
    return root and Path(root + path)


class Syscount(Tracer):
    """It follows one process or one cgroup, so the command gets a cgroup."""
    name = "syscount -L"
    absence = missing("syscount") or (None if own_cgroup() else "cgroup v2 is not mounted")

    @contextlib.contextmanager
    def active(self, folder):
        cgroup = Path(tempfile.mkdtemp(prefix="dcprof-bench.", dir=own_cgroup()))
        self.prefix = ["sh", "-c", 'echo 0 >"$0/cgroup.procs" && exec "$@"', cgroup]
        try:
            with libbpf_tool(["syscount", "-L", "-c", cgroup], links=4):
                yield
        finally:
            wait_until(lambda: not (cgroup / "cgroup.procs").read_text(), "the cgroup to empty")
            cgroup.rmdir()


class Tcplife(Tracer):
    """Its hook runs for every connection, whichever process it is told to print."""
    name, absence = "tcplife", missing("tcplife")

    def active(self, folder):
        return libbpf_tool(["tcplife", "-p", str(os.getpid())], links=2)
