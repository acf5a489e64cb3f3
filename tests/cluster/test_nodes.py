"""The node layer, against vmstat and /proc/net/dev. No test can read them at the very moments that
dcprof does, so each figure must lie between a reading inside the job and one around it."""
import os
import re

import pytest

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
