"""The node layer, against vmstat and /proc/net/dev. No test can read them at the very moments that
dcprof does, so each figure must lie between a reading inside the job and one around it."""
import os
import re
from pathlib import Path

import pytest

from harness import wait_until

MIB = 1 << 20
TICK_S = 1 / os.sysconf("SC_CLK_TCK")
READ_COUNTERS = "vmstat -s; cat /proc/net/dev; echo END"

# A column of node_wide: the lines of `vmstat -s` that it sums, and their unit.
VMSTAT_LINES = {
    "cpu_user_s": (["non-nice user cpu ticks", "nice user cpu ticks"], TICK_S),
    "cpu_system_s": (["system cpu ticks", "IRQ cpu ticks", "softirq cpu ticks"], TICK_S),
    "cpu_steal_s": (["stolen cpu ticks"], TICK_S),
    "context_switches": (["CPU context switches"], 1),
    "interrupts": (["interrupts"], 1),
    "block_out_bytes": (["K paged out"], 1024),
    "block_in_bytes": (["K paged in"], 1024),
}


def parse(text):
    counters = {name: int(value) for value, name in re.findall(r"^ *(\d+) (\D+)$", text, re.M)}
    for name, numbers in re.findall(r"^ *(\w+): *([\d ]+)$", text, re.M):
        fields = [int(number) for number in numbers.split()]
        counters.update({(name, "in_bytes"): fields[0], (name, "in_operations"): fields[1],
                         (name, "out_bytes"): fields[8], (name, "out_operations"): fields[9]})
    return counters


def gains(text):
    before, after = map(parse, text.split("END\n")[:2])
    return {name: after[name] - before[name] for name in before}


@pytest.fixture(scope="module")
def measured(cluster):
    """The profile of a busy job on n1, with what the counters gained inside it and around it."""
    def read_outside():
        return cluster.run("sh", "-c", READ_COUNTERS, node="n1").stdout

    before = read_outside()
    job = cluster.srun("-w", "n1", "sh", "-c",
                       f"{READ_COUNTERS}; timed 1 compute fsync mapped kernel >/dev/null;"
                       f"for i in 1 2 3 4 5; do sinfo >/dev/null; done; {READ_COUNTERS}",
                       dcprof="node,quiet")
    profile = job.profile()
    return profile, gains(job.stdout), gains(before + read_outside())


@pytest.mark.parametrize("column", VMSTAT_LINES)
def test_node_wide_figures_agree_with_vmstat(measured, column):
    profile, inside, around = measured
    lines, unit = VMSTAT_LINES[column]
    least, most = (sum(counters[line] for line in lines) for counters in (inside, around))
    assert least <= round(profile["nodes"][0]["node_wide"][column] / unit) <= most


def test_cpu_time_fills_the_time_that_passed(measured):
    wide = measured[0]["nodes"][0]["node_wide"]
    total_s = sum(wide[f"cpu_{mode}_s"] for mode in ("user", "system", "idle", "iowait", "steal"))
    assert total_s == pytest.approx(wide["elapsed_s"] * os.cpu_count(), rel=0.5)


def test_interfaces_are_the_nodes_and_agree_with_proc_net_dev(measured):
    profile, inside, around = measured
    rows = {row["name"]: row for row in profile["devices"] if row["kind"] == "interface"}
    busy = [key for key, gain in inside.items() if isinstance(key, tuple) and gain > 0]
    assert busy
    for name, column in busy:
        assert inside[name, column] <= rows[name][column] <= around[name, column]


@pytest.fixture(scope="module")
def limited(make_module_cluster):
    """A cluster that enforces --mem."""
    cluster = make_module_cluster(nodes=1, slurm=["SelectTypeParameters=CR_CPU_Memory"], settings={
        "collector.first_checkpoint_s": 1, "collector.max_checkpoint_gap_s": 1})
    if not (cluster.state / "cgroups").read_text():
        pytest.skip("Slurm has no cgroups in a sandbox on this host")
    return cluster


def test_the_steps_cgroup_gives_its_memory_and_limit(limited):
    """The job holds its memory until a sample has seen it."""
    def is_sampled():
        profile = job.profile_so_far()
        return profile and any((node["peak_memory_bytes"] or 0) >= 64 * MIB
                               for node in profile["nodes"])

    hold = "block = b'x' * (64 << 20); open(0).read()"
    job = limited.start_srun("--mem=512M", "/usr/bin/python3", "-c", hold,
                             dcprof="node,quiet,interval=1")
    wait_until(is_sampled, "a sample of the memory")
    node = job.wait(input="").profile()["nodes"][0]
    assert 64 * MIB <= node["peak_memory_bytes"] <= 96 * MIB
    assert node["cgroup"]["memory_limit_bytes"] == node["memory_bytes"] == 512 * MIB


def test_without_the_time_layer_a_missed_peak_is_null_and_not_low(limited):
    profile = limited.srun("--mem=512M", "hold_memory", 200, "private",
                           dcprof="node,quiet,interval=60").profile()
    node = profile["nodes"][0]
    assert node["peak_memory_bytes"] is None or node["peak_memory_bytes"] >= 140 * MIB
    assert node["oom_kills"] is None


def test_an_oom_kill_is_counted_once(limited):
    if len(Path("/proc/swaps").read_text().splitlines()) > 1:
        pytest.skip("the job would swap instead")
    job = limited.srun("--mem=64M", "hold_memory", 256, "private", dcprof="time,node,quiet",
                       check=False)
    assert job.returncode != 0
    assert job.profile()["nodes"][0]["oom_kills"] == 1
