"""Each rule fires on a real job that has its flaw, and not on the job's repaired twin.

The jobs are far shorter than any that matters, and may share their CPUs with anything. So most
are judged again, by the client, with thresholds to suit; a twin is quiet by what it does, never by
its timing.
"""
import csv
import io
import os
from pathlib import Path

import pytest

from harness import wait_until

SHORT_JOBS = {"min_lost_percent": 0.1, "min_lost_seconds": 0.003, "min_sampled_seconds": 0.1,
              "allocation_seconds": 0.5}
# On a busy machine every job truly waits for a CPU, and that would claim the time first.
NO_NEIGHBOURS = "cpu_contention shared_cores"


@pytest.fixture
def judge(findings_under):
    """A profile's findings by ID, under other thresholds."""
    def evaluate(profile, **settings):
        findings = findings_under(profile, **{**SHORT_JOBS, **settings})
        lost = sum(finding["seconds_lost"] or 0 for finding in findings.values())
        assert lost <= profile["job"]["end"] - profile["job"]["start"] + 0.01
        return findings
    return evaluate


@pytest.fixture
def run(cluster, folder):
    """The profile of a step, run in a folder of its own."""
    def profile(*arguments, dcprof="exact", **options):
        for old in folder.glob("data*"):
            old.unlink()
        return cluster.srun("--chdir", folder, *arguments, dcprof=f"{dcprof},quiet", **options
                            ).profile()
    return profile


def assert_evidence(finding, expected):
    assert finding["advice"]
    for key, value in expected.items():
        found = finding["evidence"][key]
        assert found.endswith(value) if isinstance(value, str) else found == value, (key, finding)


# rule: (ranks, settings, evidence); the counts are the workload's own.
FILE_RULES = {
    "small_io": (1, {}, {"file": "/data", "count": 40000, "bytes": 40000 * 96}),
    "random_io": (1, {}, {"file": "/data"}),
    "backward_io": (1, {}, {"file": "/data"}),
    "rereading": (1, {}, {"file": "/data", "bytes": 49 * 16 << 20}),
    "fsync_storm": (1, {}, {"file": "/data"}),
    "open_close_storm": (1, {}, {"file": "/data", "count": 40000}),
    "metadata_time": (1, {}, {"file": "/data"}),
    "failed_lookups": (1, {}, {"file": "/data"}),
    "file_flood": (2, {}, {"count": 3000}),
    "same_file_read": (2, {}, {"file": "/data"}),
    "misaligned_io": (2, {"streaming_bytes_per_s": "1000G"}, {"file": "/data", "count": 1200}),
    "one_rank_io": (2, {}, {"file": "/data", "rank": 0}),
    "io_imbalance": (2, {"disabled": "one_rank_io"}, {"file": "/data", "rank": 0}),
    "io_straggler": (2, {"disabled": "small_io misaligned_io"}, {"file": "/data", "rank": 0}),
    "io_share": (1, {"io_share_percent": 5, "min_sampled_seconds": 0.4}, {"file": "/data"}),
}


@pytest.mark.parametrize("rule", FILE_RULES)
def test_file_rule(rule, run, judge):
    ranks, settings, evidence = FILE_RULES[rule]
    profiles = [run("-N1", "-n", ranks, "flaws_files", rule, twin)
                for twin in ("flawed", "repaired")]
    flawed, repaired = (judge(profile, **settings) for profile in profiles)
    assert flawed[rule]["seconds_lost"] > 0
    # A storm of opens can outrun the naming of files. The profile says so, and its sums hold.
    if "count" in evidence and "could be named" in " ".join(profiles[0]["quality"]["blind_spots"]):
        opens = sum(row["opens"] for row in profiles[0]["mounts"])
        assert flawed[rule]["evidence"]["count"] <= evidence["count"] <= opens
        evidence = {key: value for key, value in evidence.items() if key != "count"}
    assert_evidence(flawed[rule], evidence)
    assert rule not in repaired


@pytest.fixture(scope="module")
def lossy_address(cluster):
    """Within n1, one packet in 30 to an address that nothing else uses is lost."""
    cluster.run("nft", "-f", "-", user="root", node="n1", input="""
        table ip findings {
            chain input {
                type filter hook input priority 0
                ip daddr 127.0.0.77 meta length > 1000 numgen inc mod 30 == 0 drop
            }
        }
    """)
    yield
    cluster.run("nft", "delete table ip findings", user="root", node="n1")


@pytest.mark.parametrize("rule, evidence", [
    ("failed_connects", {"count": 12}),
    ("slow_connects", {"count": 1}),
    ("connection_churn", {"count": 3000}),
    ("retransmits", {"node": "n1"}),
])
def test_network_rule(rule, evidence, run, judge, lossy_address):
    flawed, repaired = (judge(run("-wn1", "flaws_network", rule, twin, dcprof="net"),
                              slow_connect_ms=400) for twin in ("flawed", "repaired"))
    assert flawed[rule]["seconds_lost"] > 0
    assert_evidence(flawed[rule], evidence)
    assert rule not in repaired


MPI = ["--mpi=pmix", "-N1", "-n2", "mpi_flaws"]
# rule: (srun's arguments, settings, evidence)
TIME_RULES = {
    "imbalance": (MPI, {"imbalance_percent": 3, "min_sampled_seconds": 0.4}, {"rank": 1}),
    "mpi_share": (MPI, {"mpi_percent": 10, "min_sampled_seconds": 0.5}, {}),
    "straggler_node": (["-wn1,n2", "-n4", "--ntasks-per-node=2", "flaws_cpu"],
                       {"imbalance_percent": 3, "min_sampled_seconds": 0.2}, {"node": "n2"}),
    "shared_cores": (["-wn1", "-n2", "flaws_cpu"], {"disabled": ""}, {"node": "n1"}),
    "idle_nodes": (["-wn1,n2", "-n2", "flaws_cpu"], {}, {"node": "n2", "count": 1}),
    "starved_main": (["flaws_cpu"], {"starved_percent": 15}, {"count": 1}),
    "stall": (["flaws_cpu"], {"stall_seconds": 2}, {}),
    "low_cpu_use": (["flaws_cpu"], {"min_sampled_seconds": 0.7}, {}),
}


@pytest.mark.parametrize("rule", TIME_RULES)
def test_time_rule(rule, run, judge):
    arguments, settings, evidence = TIME_RULES[rule]
    flawed, repaired = (judge(run(*arguments, rule, twin, dcprof="time,net,interval=1"),
                              **{"disabled": NO_NEIGHBOURS, **settings})
                        for twin in ("flawed", "repaired"))
    assert flawed[rule]["core_seconds_freed" if rule == "idle_nodes" else "seconds_lost"] > 0
    assert_evidence(flawed[rule], evidence)
    assert rule not in repaired
    if rule == "imbalance":
        assert flawed[rule]["seconds_lost"] == pytest.approx((1.5 - 0.1) / 2, abs=0.25)
    if rule == "stall":
        assert 2 <= flawed[rule]["seconds_lost"] <= 8
        assert "asleep" in flawed[rule]["message"]


def test_unused_cpus(run, judge):
    def found(*allocation):
        profile = run("-N1", *allocation, "flaws_cpu", "busy", "flawed", dcprof="time")
        findings = judge(profile, disabled=NO_NEIGHBOURS)
        return {rule: findings[rule]["advice"] for rule in ("serial_code", "idle_cores")
                if rule in findings}

    assert list(found("-n1", "-c8")) == ["serial_code"]
    assert "--cpus-per-task=1" in found("-n2", "-c4")["idle_cores"]
    assert not found("-n1", "-c1")
    assert not found("-n2", "-c1")


def test_a_neighbour_on_the_cpu_is_not_the_jobs_fault(cluster, judge):
    def run_for_a_second():
        job = cluster.srun("-wn1", "flaws_cpu", "on_first_cpu", "repaired", dcprof="time,quiet")
        return float(job.stdout), job.profile()

    neighbour = cluster.start_srun("-wn2", "-n4", "sh", "-c",
                                   "echo; exec flaws_cpu on_first_cpu flawed", dcprof=None,
                                   user="user2")
    try:
        neighbour.command.process.stdout.readline()
        cpu_s, profile = run_for_a_second()
    finally:
        cluster.run("scancel", neighbour.id, user="user2")
        neighbour.wait(check=False)
    crowded = judge(profile)
    assert crowded["cpu_contention"]["seconds_lost"] >= 0.7 * (1 - cpu_s)
    assert "shared_cores" not in crowded

    # Even alone it may not have had the CPU to itself; what it lost is all that may be claimed.
    cpu_s, profile = run_for_a_second()
    off_cpu_s = profile["job"]["end"] - profile["job"]["start"] - cpu_s
    assert "cpu_contention" not in judge(profile, min_sampled_seconds=off_cpu_s + 0.05)


def test_mpi_over_tcp_beside_an_idle_port(run, judge):
    profile = run("--mpi=pmix", "-N2", "mpi_flaws", "mpi_share", "flawed", dcprof="time,net")
    sent = profile["totals"]["tcp_tx_bytes"]

    def found(port_bytes):
        port = {"node": "n1", "kind": "infiniband", "name": "mlx5_0/1", "active": True,
                "in_bytes": port_bytes, "out_bytes": port_bytes}
        return judge({**profile, "devices": [port]}, min_mpi_tcp_bytes="1M", disabled=NO_NEIGHBOURS)

    assert "mlx5_0/1" in found(port_bytes=4096)["mpi_over_tcp"]["message"]
    assert "mpi_over_tcp" not in found(port_bytes=sent)


def test_memory(make_cluster, judge):
    cluster = make_cluster(nodes=1, slurm=["SelectTypeParameters=CR_CPU_Memory"])
    jobs = {request: cluster.start_srun(f"--mem={request}", "flaws_cpu", "hold_200_mib", "flawed",
                                        dcprof="node,time,quiet,interval=1")
            for request in ("100M", "215M", "260M", "4G")}
    advice = {}
    for request, job in jobs.items():
        found = judge(job.wait(check=False).profile(), memory_unused_bytes="100M")
        advice[request] = {rule: found[rule]["advice"] for rule in found if "memory" in rule}

    assert {request: list(rules) for request, rules in advice.items()} == {
        "100M": ["out_of_memory"], "215M": ["memory_near_limit"], "260M": [],
        "4G": ["memory_unused"]}
    assert "--mem=300M" in advice["4G"]["memory_unused"]


def test_a_job_with_gpus_is_never_healthy_or_idle(run, judge):
    profile = run("-N1", "-c8", "flaws_cpu", "busy", "flawed")
    profile["job"]["gpus"] = 1
    findings = judge(profile, disabled=NO_NEIGHBOURS, min_lost_seconds=1)
    assert set(findings) == {"gpu_not_measured", "no_verdict"}


# A neighbour holds a lease on each file and is slow to give it up, as a busy file server would be.
LEASE_HOLDER = """
import fcntl, os, signal, sys, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
files = [os.open(f"{sys.argv[1]}{i}", os.O_RDONLY) for i in range(10)]
for fd in files:
    fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
open(sys.argv[2], "w").close()
for fd in files:
    signal.sigtimedwait([signal.SIGIO], 60)
    time.sleep(0.1)
    os.close(fd)
"""


def test_a_slow_file_system_is_blamed_by_the_server(cluster, run, folder):
    stem = f"/dev/shm/findings{os.getpid()}-"

    def found():
        profile = run("-wn1", "sh", "-c", f"for i in 0 1 2 3 4 5 6 7 8 9; do : >{stem}$i; done")
        return {finding["id"]: finding for finding in profile["findings"]}

    usual = [found() for _ in range(4)]
    holder = cluster.start("/usr/bin/python3", "-c", LEASE_HOLDER, stem, folder / "held", node="n1")
    wait_until((folder / "held").exists, "the leases")
    slow = found()
    holder.wait()
    assert slow["slow_filesystem"]["evidence"]["file"] == "/dev/shm"
    assert slow["slow_filesystem"]["seconds_lost"] >= 0.8
    assert "slow_filesystem" not in usual[-1]


def test_the_demo_is_diagnosed_with_default_thresholds(cluster, folder):
    flawed, repaired = (cluster.srun("--chdir", folder, "--mpi=pmix", "-N1", "-n2", "mpi_heat",
                                     twin, dcprof="exact") for twin in ("flawed", "repaired"))
    assert "1,200,000 small writes of 8 B" in flawed.stderr
    assert "small writes" not in repaired.stderr

    comparison = " ".join(cluster.run("dcprof", "compare", flawed.id, repaired.id).stdout.split())
    assert "gone 1,200,000 small writes" in comparison
    assert "fewer calls 1,200,000 12 " in comparison

    table = cluster.run("dcprof", "report", "--csv", "files", flawed.id).stdout
    heat, = (row for row in csv.DictReader(io.StringIO(table)) if row["path"].endswith("heat.dat"))
    assert int(heat["write_bytes"]) == (folder / "heat.dat").stat().st_size


LAMMPS_INPUT = """
lattice fcc 0.8442
region box block 0 16 0 16 0 16
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify delay 0 every 20 check no
fix 1 all nve
thermo 50
run 300
"""


def alarms(profile, judge):
    """With the default thresholds. What a busy machine does to a job is no false alarm."""
    defaults = {"min_lost_percent": 2, "min_lost_seconds": 0.05, "min_sampled_seconds": 0.5,
                "allocation_seconds": 5}
    findings = judge(profile, **defaults)
    return [finding for finding in findings.values()
            if finding["severity"] != "info" and finding["id"] != "cpu_contention"]


def test_healthy_lammps_raises_no_alarm(run, judge, folder):
    (folder / "in.lj").write_text(LAMMPS_INPUT)
    profile = run("--mpi=pmix", "-N1", "-n2", "lmp", "-in", "in.lj", dcprof="net,time,node,io")
    assert not alarms(profile, judge)


def test_healthy_hpcc_raises_no_alarm(run, judge, folder):
    lines = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text().splitlines()
    lines[5], lines[10], lines[11] = "1000 Ns", "1 Ps", "2 Qs"
    (folder / "hpccinf.txt").write_text("\n".join(lines) + "\n")
    profile = run("--mpi=pmix", "-N1", "-n2", "hpcc", dcprof="net,time,node,io")
    assert "Success=1" in (folder / "hpccoutf.txt").read_text()
    # At this size it is mostly a benchmark of messaging, so a high MPI share is the truth.
    assert [alarm for alarm in alarms(profile, judge) if alarm["id"] != "mpi_share"] == []
