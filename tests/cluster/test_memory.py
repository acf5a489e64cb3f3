"""Peak memory against the kernel's own high-water mark, and advice by following it."""
import json
import re
from pathlib import Path

import pytest

from harness import WORKLOADS, wait_until
from prerequisites import needs_page_cache

MIB = 1 << 20
# That of the job's cgroup. It includes page cache.
PRINT_KERNELS_PEAK = """cat /sys/fs/cgroup/memory$(
    sed -n 's|.*:memory:\\(.*\\)/step_.*|\\1|p' /proc/self/cgroup)/memory.max_usage_in_bytes"""
STAGE = "head -c 200M /dev/zero >/dev/shm/$SLURM_JOB_ID"
UNSTAGE = "rm /dev/shm/$SLURM_JOB_ID"
# On a busy machine, work that only fills memory and ends has grown steadily to its end.
REST = "sleep 3"


def step(commands):
    return f"srun --overlap sh -ec '{commands}; {REST}'"


TOGETHER = step("""{ head -c 200M /dev/zero; touch $SLURM_JOB_ID.$SLURM_STEP_ID
    until [ -e $SLURM_JOB_ID.0 -a -e $SLURM_JOB_ID.1 ]; do sleep 0.05; done
    } | tail -c 200M >/dev/null""")
# Each script holds 400 MiB for a moment.
SCRIPTS = {
    "copies after fork": step("hold_memory 100 copies"),
    "a memfd": step("hold_memory 400 memfd"),
    "in the script itself": f"hold_memory 400 private; {REST}",
    "/dev/shm": step(f"{STAGE}; hold_memory 200 memfd; {UNSTAGE}"),
    "left by an earlier step": f"{step(STAGE)}; {step('hold_memory 200 private')}; {UNSTAGE}",
    "steps side by side": f"{TOGETHER} & {TOGETHER}; wait",
}
# Its peak comes once the page cache has set a higher mark.
STREAM = step("head -c 900M /dev/zero >$SLURM_JOB_ID; hold_memory 150 private; rm $SLURM_JOB_ID")
STREAM_REQUESTS = {"cache is evicted": 800, "cache has room": 2000}


@pytest.fixture(scope="module")
def limited(make_module_cluster):
    """A cluster that enforces --mem, and judges short jobs."""
    cluster = make_module_cluster(nodes=1, slurm=["SelectTypeParameters=CR_CPU_Memory"], settings={
        "collector.first_checkpoint_s": 1, "collector.max_checkpoint_gap_s": 1,
        "findings.allocation_seconds": 0, "findings.memory_unused_bytes": "100M",
        "findings.memory_growth_seconds": 5})
    if not (cluster.state / "cgroups").read_text():
        pytest.skip("Slurm has no cgroups in a sandbox on this host")
    if len(Path("/proc/swaps").read_text().splitlines()) > 1:
        pytest.skip("jobs would swap instead of being killed")
    return cluster


def memory_finding(profile):
    found = [row for row in profile["findings"] if "memory" in row["id"]]
    assert len(found) <= 1
    return found[0] if found else None


def mib_in(pattern, text):
    return float(re.search(pattern + r" ([\d.]+) MiB", text)[1])


def submit(cluster, script, *options):
    """Only exact counts tell reads of /dev/zero and pipes from those of cached files."""
    return cluster.sbatch(f"set -e\n{script}\n{PRINT_KERNELS_PEAK}", *options,
                          dcprof="node,io,exact,quiet")


@pytest.fixture(scope="module")
def runs(limited):
    """By name: the kernel's peak, the profile, and the job as it is run again on the advice."""
    jobs = {name: (script, submit(limited, script, "--mem=2G")) for name, script in SCRIPTS.items()}
    jobs |= {name: (STREAM, submit(limited, STREAM, f"--mem={mib}"))
             for name, mib in STREAM_REQUESTS.items()}
    results = {}
    for name, (script, job) in jobs.items():
        profile = job.wait().profile()
        options = (memory_finding(profile) or {}).get("options", [])
        results[name] = int(job.output), profile, submit(limited, script, *options)
    return results


def assert_advice_works(profile, again, most_mib):
    finding = memory_finding(profile)
    (option,) = finding["options"]
    assert finding["id"] == "memory_unused" and option in finding["advice"]
    assert int(re.fullmatch(r"--mem=(\d+)M", option)[1]) <= most_mib
    followed = again.wait().profile()
    assert followed["job"]["exit_code"] == followed["nodes"][0]["oom_kills"] == 0
    assert memory_finding(followed) is None


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_brief_peak_is_the_kernels_and_the_advice_works(runs, name):
    kernels, profile, again = runs[name]
    node = profile["nodes"][0]
    assert kernels - node["page_cache_bytes"] - 4 * MIB <= node["peak_memory_bytes"]
    assert 400 * MIB <= node["peak_memory_bytes"] <= kernels + 4 * MIB
    assert_advice_works(profile, again, 700)


@pytest.mark.parametrize("name", STREAM_REQUESTS)
def test_page_cache_neither_counts_nor_hides_a_peak(limited, runs, name):
    needs_page_cache(limited.work)
    kernels, profile, again = runs[name]
    assert kernels >= 750 * MIB
    # Some file systems keep a record of each cached block, in the kernel's memory.
    assert 150 * MIB <= profile["nodes"][0]["peak_memory_bytes"] <= 200 * MIB
    assert_advice_works(profile, again, 500)


def test_the_kernels_cache_of_names_neither_counts_nor_hides_a_peak(limited):
    """Each name that is looked for takes 192 bytes, even if there is no such file."""
    needs_page_cache(limited.work)
    look_up = "import os; any(os.access(str(name) + 'x', os.F_OK) for name in range(400000))"
    folder = "$SLURM_JOB_ID.names"
    job = submit(limited, f'mkdir {folder}; cd {folder}; python3 -c "{look_up}"\n'
                 f"hold_memory 30 private; sleep 1.5; rmdir $PWD", "--mem=1G")
    profile = job.wait().profile()
    node = profile["nodes"][0]
    assert node["kernel_cache_bytes"] >= 50 * MIB  # of 73, unless the machine reclaims some
    assert 30 * MIB <= node["peak_memory_bytes"] <= node["job_peak_memory_bytes"] <= 45 * MIB
    assert int(job.output) - node["page_cache_bytes"] - 4 * MIB <= \
        node["peak_memory_bytes"] + node["kernel_cache_bytes"]


def test_one_step_of_a_job_is_not_told_to_ask_for_less(limited):
    job = submit(limited, f"srun hold_memory 10 private; {SCRIPTS['a memfd']}", "--mem=2G")
    assert memory_finding(job.wait().profile(0)) is None
    assert job.profile(0)["nodes"][0]["peak_memory_bytes"] < 30 * MIB
    assert memory_finding(job.profile())["id"] == "memory_unused"


def test_a_kill_is_counted_once_and_the_advice_covers_what_was_allocated(limited):
    def run(option):
        return limited.srun(option, "hold_memory", 400, "private", dcprof="node,quiet",
                            check=False).profile()

    killed = run("--mem-per-cpu=64M")
    assert killed["nodes"][0]["oom_kills"] == 1
    assert memory_finding(killed)["options"] == ["--mem-per-cpu=500M"]
    assert run("--mem-per-cpu=500M")["job"]["exit_code"] == 0


def test_a_leak_is_named_while_it_runs_and_once_it_is_killed(limited):
    def warning():
        profile = roomy.profile_so_far()
        return profile and memory_finding(profile) and profile

    tight, roomy = (limited.start_srun(f"--mem={mib}", "hold_memory", 40, "leak",
                                       dcprof="node,quiet,interval=1") for mib in (300, 2000))
    running = wait_until(warning, "a finding on memory")
    finding = memory_finding(running)
    assert (finding["id"], finding["severity"], finding["options"]) == \
        ("memory_growth", "warning", [])
    assert mib_in("by", finding["message"]) == pytest.approx(40, rel=0.15)
    full_s = float(re.search(r"will reach .* ([\d.]+) s into the run", finding["message"])[1])
    assert full_s == pytest.approx(2000 / 40, rel=0.2)
    assert running["nodes"][0]["cgroup"]["memory_limit_bytes"] == 2000 * MIB

    finding = memory_finding(tight.profile())
    assert (finding["id"], finding["options"]) == ("out_of_memory", [])
    assert mib_in("grows steadily, by", finding["advice"]) == pytest.approx(40, rel=0.15)
    assert "--mem" not in finding["advice"]
    tight.wait(check=False)

    ended = roomy.wait(input="").profile()
    assert memory_finding(ended)["id"] == "memory_growth"
    assert sorted(row["scope"] for row in ended["series"] if row["metric"] == "memory_byte_s") == \
        ["job", "node"]


@pytest.mark.parametrize("how, expected_mib", [("private", 96), ("forked", 96), ("each", 384),
                                               ("cache", 0)])
def test_without_a_cgroup_a_brief_peak_comes_from_processes(dcprof, tmp_path, how, expected_mib):
    if how == "cache":
        needs_page_cache(tmp_path)
    dcprof("run", "--json", "--layers", "time", "-o", "p.json", "--",
           WORKLOADS / "hold_memory", 96, how, cwd=tmp_path)
    node = json.loads((tmp_path / "p.json").read_text())["nodes"][0]
    assert node["peak_memory_bytes"] / MIB == pytest.approx(expected_mib, abs=8)
    assert node["job_peak_memory_bytes"] is None


def test_the_cost_of_page_faults_is_part_of_the_overhead(dcprof, tmp_path):
    dcprof("run", "--json", "--layers", "node", "-o", "p.json", "--",
           WORKLOADS / "hold_memory", 200, "private", cwd=tmp_path)
    profile = json.loads((tmp_path / "p.json").read_text())
    percent, job = profile["quality"]["overhead_percent"], profile["job"]
    assert 0 < percent < 50
    if "[always]" not in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
        # No processor runs a hook in 2 ns.
        assert percent / 100 * (job["end"] - job["start"]) > 200 * 256 * 2e-9
