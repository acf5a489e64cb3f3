"""A profiled job on Debian's own kernel, under systemd, with Slurm's cgroup/v2 plugin."""
import json
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    if platform.machine() != "x86_64":
        pytest.skip("the virtual machine runs this one's programs, and is x86-64")
    folder = tmp_path_factory.mktemp("vm")
    shutil.copy(ROOT / "tests/vm/guest/profiled-job", folder)
    guest = subprocess.run([ROOT / "tests/vm/boot", folder, "bash profiled-job"], text=True,
                           stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    logs = [path.read_text()[-3000:] for path in folder.glob("*.log")]
    assert guest.returncode == 0, "\n".join([guest.stdout, *logs])
    return lambda name: (folder / name).read_text()


def test_every_layer_works(results):
    profile = json.loads(results("profile.json"))
    assert profile["state"] == "complete"
    assert profile["quality"]["layers"] == ["io", "net", "node", "syscalls", "time"]
    assert profile["quality"]["syscall_coverage"] == 1
    assert profile["totals"]["connects"] == 2
    assert [row["write_bytes"] for row in profile["files"]
            if row["path"].startswith("/tmp/data.")] == [300000] * 2


def test_systemd_starts_dcprofd(results):
    assert results("activated.cgroup") == "0::/system.slice/dcprofd.service\n"


def test_the_plugin_starts_dcprofd_outside_the_step(results):
    assert json.loads(results("forked.json"))["state"] == "complete"
    assert results("forked.cgroup") == "0::/dcprof\n"
    assert results("drain-reason") == "none\n"


def test_exact_is_for_whole_nodes(results):
    assert "may not use exact" not in results("summary")
    assert "may not use exact" in results("forked-summary")


def test_peak_memory_is_the_kernels_without_page_cache(results):
    node = json.loads(results("memory.json"))["nodes"][0]
    assert 80 << 20 <= node["peak_memory_bytes"] <= int(results("kernels-peak")) + (1 << 20)
    assert node["job_peak_memory_bytes"] >= node["peak_memory_bytes"]
    assert node["huge_page_bytes"] == 32 << 20
    assert node["page_cache_bytes"] >= Path("/usr/bin/qemu-system-x86_64").stat().st_size
    assert 0 < node["kernel_cache_bytes"] < 40 << 20
