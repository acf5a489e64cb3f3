"""Parts travel over MPI, around it when that fails, and from the spool when the server is back."""
import contextlib
import os
import re
from pathlib import Path

import pytest

from gather_support import (RELAY_PORTS, HeldStep, as_root, leaving_nothing, log_of, send_signal,
                            spooled, wait_until_gone)
from harness import wait_until
from staged_faults import diskless

NODES = ("n1", "n2", "n3")


@pytest.fixture(scope="module")
def module_cluster(make_module_cluster):
    return make_module_cluster(settings={"collector.linger_s": 0.1})


@pytest.fixture
def site(module_cluster):
    """Each test finds no dcprofd, so its settings count, and must leave none, nor any part."""
    with leaving_nothing(module_cluster, NODES):
        yield module_cluster


@pytest.mark.parametrize("node_count, gather", [(1, "local"), (3, "mpi")])
def test_a_step_shorter_than_the_start_of_mpi(cluster, node_count, gather):
    profile = cluster.srun(f"-N{node_count}", "true").profile()
    assert (profile["state"], profile["quality"]["gather"]) == ("complete", gather)
    assert len(profile["nodes"]) == node_count


def test_each_program_has_its_own_user_and_no_more(site):
    cpu = str(min(os.sched_getaffinity(0)))
    with site.configured({"reporter.cpus": cpu}):
        step = HeldStep(site, *NODES).wait_for_group()
        for program, uid in (("dcprof-reporter", 2101), ("dcprof-relay", 2102)):
            [pid] = site.pids(program, "n3")
            status = dict(re.findall(r"(\w+):[\t ]*(.*)",
                                     as_root(site, "n3", f"cat /proc/{pid}/status")))
            assert status["Uid"].split() == status["Gid"].split() == [str(uid)] * 4
            assert [int(status[name], 16) for name in ("CapPrm", "CapEff", "CapAmb")] == [0] * 3
            assert (status["Groups"], status["NoNewPrivs"], status["Cpus_allowed_list"]) == \
                ("", "1", cpu)
        step.finish().assert_complete("mpi")


def test_steps_that_race_with_the_exit_of_dcprofd(site):
    with site.configured({"collector.linger_s": 0.01}):
        job = site.sbatch("for i in $(seq 12); do srun --dcprof=quiet,net true; "
                          "sleep $((i * 15))e-3; done", "-N1", "-wn1", dcprof=None).wait()
        assert job.output == ""
        assert {job.profile(step)["state"] for step in range(12)} == {"complete"}


def test_direct_upload_when_the_reporters_port_is_taken(site):
    squatter = site.start("python3", "-c", "import socket; s = socket.create_server(('', 6830));"
                          "print(flush=True); open(0).read()", node="n1")
    squatter.process.stdout.readline()
    with site.configured({"reporter.join_timeout_s": 0.5, "reporter.ack_timeout_s": 0.5}):
        HeldStep(site, *NODES).finish().assert_complete("direct")
    squatter.wait()
    assert "cannot listen on port 6830: Address already in use" in log_of(site, "n1")
    assert "cannot join n1" in log_of(site, "n2")


def test_direct_upload_when_a_firewall_drops_mpi(site):
    as_root(site, "n1", "nft 'add table inet t; add chain inet t in "
                        "{ type filter hook input priority 0; tcp dport 6900-7155 drop; }'")
    try:
        with site.configured({"reporter.ack_timeout_s": 0.5}):
            HeldStep(site, *NODES).finish().assert_complete("direct")
    finally:
        as_root(site, "n1", "nft delete table inet t")
    assert "n1 did not acknowledge in time" in log_of(site, "n3")


def test_nodes_that_the_site_has_not_named_are_not_contacted(site):
    with site.configured({"reporter.nodes": "n[2-3]"}):
        step = HeldStep(site, *NODES)
        wait_until(lambda: all(map(step.went_direct, NODES)), "every node to decide")
        assert not as_root(site, "n1", "ss -Htan exclude time-wait 'sport = :6830'")
        step.finish().assert_complete("direct")
    assert "n1 is not among [reporter] nodes" in log_of(site, "n2")


def test_garbage_and_a_users_credential_gain_nothing_on_the_ports(site):
    sender = Path(__file__).with_name("send_garbage.py").read_text()
    step = HeldStep(site, *NODES).wait_for_group()
    [reporter] = site.pids("dcprof-reporter", "n1")
    assert site.run("python3", "-", "reporter", "n1", 6830, input=sender).stdout == "answers: 0\n"
    assert "its credential is of uid 2001" in log_of(site, "n1")
    HeldStep(site, *NODES).finish().assert_complete("mpi")

    listening = as_root(site, "n1", f"ss -Htln4 '{RELAY_PORTS}'")
    for port in re.findall(r"0\.0\.0\.0:(\d+)", listening):
        site.run("python3", "-", "relay", "n1", port, input=sender)
    assert site.pids("dcprof-reporter", "n1") == [reporter]
    step.finish().assert_complete()


def test_a_second_interface_behind_a_firewall_that_drops_by_default(site):
    """Slurm's names lead to eth0; only the documented ports are open, and only on eth1."""
    second = {"n1": "192.168.77.1", "n2": "192.168.77.2"}
    n2_pid = (site.state / "nodes/n2/pid").read_text().strip()
    as_root(site, "n1", f"ip link add eth1 type veth peer name eth1 netns {n2_pid}")
    for node, address in second.items():
        as_root(site, node, f"""
            ip address add {address}/24 dev eth1; ip link set eth1 up
            nft 'add table inet t; add chain inet t in {{ type filter hook input priority 0;
                policy drop; iif lo accept; ct state established accept; ip saddr login accept;
                iif eth1 tcp dport {{ 6830, 6900-7155 }} accept; iif eth0 tcp dport 6818 accept; }}'
            """)
    try:
        with site.configured({"reporter.node_addresses": "192.168.77.[1-3]"}):
            HeldStep(site, *second).finish().assert_complete("mpi")
    finally:
        as_root(site, "n1", "nft delete table inet t; ip link delete eth1")
        as_root(site, "n2", "nft delete table inet t")


def test_spooled_profiles_arrive_when_the_server_is_back(site):
    """No other job runs. Meanwhile n2's reporter dies, and a file in n3's spool is cut short."""
    site.service("stop", "server")
    try:
        whole = HeldStep(site, "n1", "n2").finish()
        cut = HeldStep(site, "n2", "n3").finish()
        wait_until_gone(site, NODES, "dcprof-relay")
        wait_until(lambda: [len(spooled(site, node, "*final.part")) for node in NODES] == [1, 2, 1],
                   "the final parts to be spooled")
        send_signal(site, "n2", "KILL", "dcprof-reporter")
        [victim] = spooled(site, "n3", "*final.part")
        victim.write_bytes(victim.read_bytes()[:-1])
    finally:
        site.service("start", "server")
    whole.assert_complete()
    cut.assert_partial("n3")
    assert re.search(rf"{cut.job.id}.0: dropped its final part .* cut short", log_of(site, "n3"))


def test_a_full_spool_and_no_munged_lose_nothing(site):
    as_root(site, "n2", "mkdir -p /var/spool/dcprof; cd /var/spool; "
                        "mount -t tmpfs -o size=4k,mode=700 full dcprof; echo >dcprof/filler")
    try:
        step = HeldStep(site, "n1", "n2").wait_for_group()
        failures = log_of(site, "n1").count("upload failed")
        site.service("stop", "munged", "n1")
        try:
            step.release("n2")
            wait_until(lambda: log_of(site, "n1").count("upload failed") > failures, "a failure")
        finally:
            site.service("start", "munged", "n1")
        step.finish().assert_complete()
        assert "No space left on device; keeping it in memory" in log_of(site, "n2")
    finally:
        as_root(site, "n2", "umount --lazy /var/spool/dcprof")


def test_a_diskless_node_spools_on_its_tmpfs_up_to_the_cap_and_says_what_it_drops(site):
    def log():
        return as_root(site, "n2", "cat /run/dcprof.log")

    def is_within_cap():
        with contextlib.suppress(FileNotFoundError):  # the reporter is still dropping parts
            return sum(path.stat().st_blocks for path in spool.iterdir()) * 512 <= cap

    spool, cap = site.proc("n2") / "root/run/spool", 24 << 10
    settings = {"reporter.spool_dir": "/run/spool", "reporter.spool_max_bytes": cap,
                "plugin.log_file": "/run/dcprof.log"}
    with diskless(site, "n2"), site.configured(settings):
        site.service("stop", "server")
        try:
            steps = [HeldStep(site, "n2", dcprof="quiet,net").finish() for _ in range(4)]
            wait_until(lambda: any(spool.glob(f"{steps[-1].job.id}-*final.part")), "the last part")
            wait_until(is_within_cap, "the spool to be within its cap")
        finally:
            site.service("start", "server")
        steps[0].assert_partial("n2")
        steps[-1].assert_complete("local")
        assert re.search(rf"step {steps[0].job.id}.0: dropped its final part .*spool_max_bytes",
                         log())
        HeldStep(site, "n2", "n3").finish().assert_complete("mpi")
        wait_until_gone(site, NODES)
        assert not any(spool.iterdir())
