"""What processes and their BPF objects use, read from /proc so that measuring wakes nothing."""
import contextlib
import ctypes
import json
import os
import re
import subprocess
from pathlib import Path

from tracers import SYSTEM_PATH

PERF_EVENT_PROGRAM = "7"


def read(path):
    """Nothing, for what has gone meanwhile."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(path).read_text()
    return ""


def processes_on(cluster, node):
    """The node's processes by name, as this machine numbers them."""
    namespace = cluster.run("readlink", "/proc/self/ns/uts", node=node).stdout.strip()
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(folder / "ns/uts") == namespace:
                found.setdefault(read(folder / "comm").strip(), []).append(int(folder.name))
    return found


def cpu_ns(pid):
    return sum(int(read(path).partition(" ")[0] or 0)
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def pss_mb(pid):
    return int(re.search(r"Pss: +(\d+)", read(f"/proc/{pid}/smaps_rollup"))[1]) * 1024 / 1e6


def descriptors(pid):
    return [dict(re.findall(r"^(\w+):\s*(\S+)", read(path), re.M))
            for path in Path(f"/proc/{pid}/fdinfo").iterdir()]


def bpf_mb(pid):
    """What the kernel charges for its maps and programs. A mapped one is also in its PSS."""
    sizes = {(each.get("map_id"), each.get("prog_id")): int(each["memlock"])
             for each in descriptors(pid) if "memlock" in each}
    return sum(sizes.values()) / 1e6


@contextlib.contextmanager
def bpf_statistics():
    """The kernel times BPF programs while the descriptor is open."""
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0)
    assert descriptor >= 0, "run this as root"
    try:
        yield
    finally:
        os.close(descriptor)


def bpf_programs(pid):
    """Iterators are left out: they run in the process's own time."""
    held = descriptors(pid)
    iterators = {each["prog_id"] for each in held if each.get("link_type") == "iter"}
    return [each for each in held if "run_cnt" in each and each["prog_id"] not in iterators]


def interrupts_of(program):
    return int(program["run_cnt"]) if program["prog_type"] == PERF_EVENT_PROGRAM else 0


def program_ids(*names):
    listing = subprocess.check_output(["bpftool", "--json", "prog"], env={"PATH": SYSTEM_PATH})
    return {str(each["id"]) for each in json.loads(listing) if each.get("name") in names}
