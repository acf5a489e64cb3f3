"""A kernel that lacks one hook, and a process whose monotonic clock is not the kernel's."""
import time
from pathlib import Path

import pytest

from local_run import profile_of

BTF = Path("/sys/kernel/btf/vmlinux")
LAYERS = {"io", "net", "node", "syscalls", "time"}


@pytest.mark.parametrize("hook, lost, figure", [
    ("inet_sock_set_state", {"net"}, lambda totals: totals["tcp_tx_bytes"]),
    ("sys_enter", {"io", "syscalls"}, lambda totals: totals["syscalls"]),
    ("sched_wakeup", {"time"}, lambda totals: (totals["time"] or {}).get("sleep_s")),
], ids=["net", "io", "time"])
def test_without_one_hook_the_other_layers_go_on(tmp_path, hook, lost, figure):
    """A hook is found by its name in the kernel's BTF, so a copy that misspells it hides it."""
    name = f"\0btf_trace_{hook}\0".encode()
    assert name in (types := BTF.read_bytes())
    (tmp_path / "btf").write_bytes(types.replace(name, name.upper()))
    hide_hook = ["unshare", "--mount", "sh", "-ec", f'mount --bind "$0" {BTF}; "$@"',
                 tmp_path / "btf"]
    profile = profile_of("echo", "ran", layers=",".join(LAYERS), wrapper=hide_hook)
    quality = profile["quality"]
    assert (set(quality["layers"]), set(quality["layers_off"])) == (LAYERS - lost, lost)
    assert all(f"The {layer} layer is off" in " ".join(quality["blind_spots"]) for layer in lost)
    assert figure(profile["totals"]) is None
    assert (profile["stdout"], profile["totals"]["write_bytes"]) == ("ran\n", 4)


def test_in_a_time_namespace_the_kernels_times_still_fit_the_wall_clock():
    began = time.time()
    profile = profile_of("sh", "-c", "/bin/true; /bin/true",
                         wrapper=["unshare", "--time", "--monotonic", "86400", "--fork"])
    ended = time.time()
    assert len(profile["processes"]) >= 2
    assert all(began - 1 <= row["start"] <= row["end"] <= ended + 1 for row in profile["processes"])
