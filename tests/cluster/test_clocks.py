"""Nodes and a server whose clocks differ. Only dcprof's programs and munged see the faked ones."""
import contextlib
import time

import pytest

from gather_support import HeldStep, as_root, leaving_nothing, log_of, spooled
from harness import wait_until

NODES = ("n1", "n2")
MUNGE_TTL_S = 300


@pytest.fixture(scope="module")
def module_cluster(make_module_cluster, tmp_path_factory):
    etc = tmp_path_factory.mktemp("etc")
    (etc / "ld.so.preload").write_text("/run/sandbox/workloads/libshifted_clock.so\n")
    return make_module_cluster(nodes=len(NODES), etc=etc, settings={
        "plugin.runtime": "none", "collector.linger_s": 0.1, "reporter.retry_max_s": 0.5})


@pytest.fixture
def site(module_cluster):
    with leaving_nothing(module_cluster, NODES):
        yield module_cluster


@contextlib.contextmanager
def ahead(cluster, node, seconds):
    as_root(cluster, node, f"echo {seconds} >/run/next; mv /run/next /run/clock-shift")
    try:
        yield
    finally:
        as_root(cluster, node, "rm /run/clock-shift")


def test_nodes_that_disagree_make_one_whole_profile_that_says_so(site):
    began = time.time()
    with ahead(site, "n2", 200):
        profile = HeldStep(site, *NODES).finish().assert_complete("mpi")
    ended = time.time()
    for row, shift in zip(sorted(profile["nodes"], key=lambda row: row["node"]), (0, 200)):
        assert began + shift <= row["start"] <= row["end"] <= ended + shift
        assert all(row["start"] - 1 <= process["start"] <= row["end"]
                   for process in profile["processes"]
                   if process["node"] == row["node"] and not process.get("other"))
    assert "by their own clocks" in " ".join(profile["quality"]["blind_spots"])


def test_the_servers_clock_changes_no_time_in_a_profile(site):
    began = time.time()
    with ahead(site, "login", 200):
        profile = HeldStep(site, *NODES).finish().assert_complete("mpi")
    assert began <= profile["job"]["start"] <= profile["job"]["end"] <= time.time()


def test_beyond_what_munge_allows_parts_wait_until_the_clock_is_put_right(site):
    """Slurm would not start a job on such a node, so the clock goes wrong after the job's end."""
    site.service("stop", "server")
    try:
        step = HeldStep(site, "n2").finish()
        step.job.wait_for_state("COMPLETED")
        wait_until(lambda: spooled(site, "n2", "*final.part"), "the final part")
        with ahead(site, "n2", 2 * MUNGE_TTL_S):
            site.service("start", "server")
            wait_until(lambda: "Rewound credential" in log_of(site, "n2"), "the log to say why")
            assert spooled(site, "n2", "*final.part")
    finally:
        site.service("start", "server")
    step.assert_complete("local")
