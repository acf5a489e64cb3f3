"""dcprof is upgraded while a job runs."""
import os
import shutil

import pytest

from gather_support import HeldStep, leaving_nothing, log_of, send_signal, wait_until_gone
from harness import wait_until

NODES = ("n1", "n2")

# The opening of a step, by the plugin of a release with another version of the messages.
LATER_PLUGIN = """
import socket, struct
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as collector:
    collector.connect("/run/dcprof/collector.sock")
    collector.send(struct.pack("II", 99, 1))
    print(collector.recv(1024)[8:].rstrip(b"\\0").decode())
"""


@pytest.fixture(scope="module")
def module_cluster(make_module_cluster):
    return make_module_cluster(nodes=len(NODES), settings={"collector.linger_s": 0.1})


@pytest.fixture
def site(module_cluster):
    with leaving_nothing(module_cluster, NODES):
        yield module_cluster


def reinstall(cluster):
    """As dpkg and rpm do, each file is renamed over the old one, which lives on while in use."""
    for path in list((cluster.state / "dcprof").rglob("*")):
        if path.is_file() and not path.is_symlink():
            os.replace(shutil.copy(path, f"{path}.new"), path)


@pytest.mark.parametrize("settings", [{}, {"plugin.runtime": "none"}], ids=["image", "bare"])
def test_running_steps_go_on_and_so_do_those_that_follow(site, settings):
    with site.configured(settings):
        running = HeldStep(site, *NODES).wait_for_group()
        reinstall(site)
        site.service("restart", "server")
        site.service("restart", "slurmd", "n1")
        send_signal(site, "n2", "KILL", "dcprof-reporter")
        HeldStep(site, *NODES).finish().assert_complete("mpi")
        running.finish().assert_complete()


def test_a_restart_of_dcprofd_keeps_the_figures_so_far_and_says_that_the_rest_is_missing(site):
    running = HeldStep(site, *NODES).wait_for_group()
    reinstall(site)
    send_signal(site, "n1", "TERM", "dcprofd")
    wait_until_gone(site, ["n1"])
    HeldStep(site, "n1").finish().assert_complete("local")
    running.finish().assert_partial("n1")
    assert "was told to stop" in " ".join(running.job.profile()["quality"]["blind_spots"])


def test_a_collector_that_a_later_plugin_cannot_use_finishes_its_steps_and_makes_way(site):
    with site.configured({"collector.linger_s": 3600}):
        running = HeldStep(site, "n1")
    refusal = site.run("python3", "-c", LATER_PLUGIN, user="root", node="n1").stdout
    assert "the plugin speaks version 99 and the running collector version" in refusal
    running.finish().assert_complete("local")


def test_a_dcprofd_whose_reporter_cannot_start_again_makes_way(site):
    """Such is a setting of a later release, to the programs in the image of an earlier one."""
    running = HeldStep(site, "n1").wait_for_figures("n1")
    with site.configured({"reporter.of_a_later_release": 1}):
        send_signal(site, "n1", "KILL", "dcprof-reporter")
        wait_until(lambda: not site.pids("dcprofd", "n1"), "dcprofd to leave")
    assert "the reporter keeps refusing to start" in log_of(site, "n1")
    HeldStep(site, "n1").finish().assert_complete("local")
    running.finish().assert_partial("n1")
