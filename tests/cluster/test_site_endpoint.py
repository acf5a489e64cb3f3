"""Nodes that upload straight to a site's own endpoint, which sees exactly who sends what."""
import json
import shutil
from pathlib import Path

import jsonschema
import pytest

import batch_receiver
from gather_support import (WRITTEN_BYTES, HeldStep, as_root, leaving_nothing, log_of, spooled,
                            wait_until_gone)
from harness import wait_until

NODES = ("n1", "n2", "n3", "n4")


class Endpoint:
    def __init__(self, cluster):
        self.cluster = cluster
        self.folder = cluster.work / "endpoint"
        self.folder.mkdir()
        script = shutil.copy(Path(batch_receiver.__file__), self.folder)
        self.command = cluster.start("python3", script, self.folder, user="root")
        wait_until((self.folder / "requests").exists, "the endpoint to listen")

    def answer(self, status):
        (self.folder / "next").write_text(str(status))
        (self.folder / "next").replace(self.folder / "answer")

    def requests(self, step, status=200):
        lines = (self.folder / "requests").read_text().split("\n")[:-1]
        return [request for request in map(json.loads, lines) if request["status"] == status
                and request["path"] == f"/api/v1/jobs/{step.job.id}/steps/0"]

    def parts(self, step, kind, status=200):
        """(node, round, the node that uploaded it, gather) in order of arrival."""
        return [(part["part"]["node"], part["part"]["round"],
                 "n" + request["sender"].split(".")[-1], request["batch"]["gather"])
                for request in self.requests(step, status) for part in request["batch"]["parts"]
                if part["part"]["kind"] == kind]

    def finals(self, step):
        """{node: (the node that uploaded its final part, gather)}, once the nodes are done."""
        wait_until_gone(self.cluster, step.nodes)
        return {part[0]: part[2:] for part in self.parts(step, "final")}


@pytest.fixture(scope="module")
def module_endpoint(make_module_cluster):
    cluster = make_module_cluster(nodes=len(NODES), settings={
        "site.url": f"https://login:{batch_receiver.PORT}", "collector.linger_s": 0.1,
        "reporter.token_file": "/etc/dcprof/token", "reporter.retry_max_s": 0.5,
        "plugin.min_interval_s": 0.1})
    as_root(cluster, "login", f"echo {batch_receiver.TOKEN} | install -m 400 -o dcprof /dev/stdin "
                              "/etc/dcprof/token")
    endpoint = Endpoint(cluster)
    yield endpoint
    endpoint.command.process.kill()


@pytest.fixture
def endpoint(module_endpoint):
    with leaving_nothing(module_endpoint.cluster, NODES):
        yield module_endpoint
        module_endpoint.answer(200)
    for node in NODES:
        assert batch_receiver.TOKEN not in log_of(module_endpoint.cluster, node)


def test_each_group_uploads_valid_batches_through_its_first_node(endpoint, dcprof, tmp_path):
    with endpoint.cluster.configured({"reporter.group_size": 2}):
        step = HeldStep(endpoint.cluster, *NODES).finish()
        assert endpoint.finals(step) == {"n1": ("n1", "mpi"), "n2": ("n1", "mpi"),
                                         "n3": ("n3", "mpi"), "n4": ("n3", "mpi")}
    validator = jsonschema.Draft202012Validator(json.loads(dcprof("schema").stdout))
    parts = [part for request in endpoint.requests(step) for part in request["batch"]["parts"]]
    for part in parts:
        validator.validate(part)
    (tmp_path / "batch").write_text(json.dumps({"schema": 1, "gather": "mpi", "parts": parts}))
    profile = json.loads(dcprof("report", "--json", tmp_path / "batch").stdout)
    assert profile["state"] == "complete"
    assert profile["totals"]["write_bytes"] // WRITTEN_BYTES == len(NODES)


def test_a_member_that_fails_takes_no_other_with_it(endpoint):
    step = HeldStep(endpoint.cluster, "n1", "n2", "n3")
    wait_until(lambda: any(part[0] == "n2" for part in endpoint.parts(step, "pulse")), "a pulse")
    endpoint.cluster.kill("dcprof-relay", "n2")
    assert endpoint.finals(step.finish()) == {"n1": ("n1", "mpi"), "n2": ("n2", "direct"),
                                              "n3": ("n1", "mpi")}


def test_a_finished_node_waits_for_no_other(endpoint):
    step = HeldStep(endpoint.cluster, "n1", "n2", "n3")
    for count, node in enumerate(("n2", "n1"), 1):
        step.release(node)
        wait_until(lambda: len(endpoint.parts(step, "final")) == count, f"the part of {node}")
    assert endpoint.finals(step.finish()) == dict.fromkeys(step.nodes, ("n1", "mpi"))


def test_an_outage_leaves_no_gap_in_the_pulses_and_the_group_intact(endpoint):
    def times(status):
        return [request["time"] for request in endpoint.requests(step, status)]

    def pulses(node):
        return [part[1] for part in endpoint.parts(step, "pulse") if part[0] == node]

    step = HeldStep(endpoint.cluster, "n1", "n2", dcprof="quiet,net,interval=0.1")
    wait_until(lambda: pulses("n2"), "a pulse")
    for status in (500, 503, 401, 404, 429):
        endpoint.answer(status)
        wait_until(lambda: endpoint.requests(step, status), f"an attempt that meets {status}")
    endpoint.answer(200)
    wait_until(lambda: times(200)[-1] > times(429)[-1], "an upload after the outage")
    assert not any(0 < time - times(429)[-1] < 0.9 for time in times(200)), "despite Retry-After"

    assert endpoint.finals(step.finish()) == dict.fromkeys(step.nodes, ("n1", "mpi"))
    for node, final_round, *_ in endpoint.parts(step, "final"):
        assert pulses(node) == list(range(1, final_round))


def test_a_server_that_never_answers_is_tried_again(endpoint):
    endpoint.answer("hold")
    with endpoint.cluster.configured({"reporter.upload_timeout_s": 1}):
        step = HeldStep(endpoint.cluster, "n1", "n2").finish()
        wait_until(lambda: len(endpoint.requests(step, None)) >= 2, "a second attempt")
        endpoint.answer(200)
        assert set(endpoint.finals(step)) == {"n1", "n2"}


def test_a_part_that_is_refused_for_good_is_dropped_and_logged(endpoint):
    endpoint.answer(422)
    step = HeldStep(endpoint.cluster, "n1", "n2").finish()
    assert endpoint.finals(step) == {}
    assert {part[0] for part in endpoint.parts(step, "lost", 422)} == {"n1", "n2"}
    for node in step.nodes:
        assert f"step {step.job.id}.0: dropped its final part" in log_of(endpoint.cluster, node)


def test_nothing_is_sent_to_a_server_that_the_ca_does_not_vouch_for(endpoint):
    cluster = endpoint.cluster
    as_root(cluster, "login", "openssl req -x509 -newkey ed25519 -nodes -subj /CN=other "
                              "-keyout /tmp/other.key -out /etc/dcprof/other.pem")
    with cluster.configured({"site.ca_file": "/etc/dcprof/other.pem"}):
        step = HeldStep(cluster, "n4").finish()
        wait_until(lambda: "certificate" in log_of(cluster, "n4"), "the certificate to be refused")
        wait_until(lambda: spooled(cluster, "n4", "*final.part"), "the final part")
        cluster.kill("dcprofd", "n4", "TERM")
        assert endpoint.finals(step) == {}
    HeldStep(cluster, "n4").finish()
    assert endpoint.finals(step) == {"n4": ("n4", "local")}
