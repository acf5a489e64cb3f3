"""`dcprof report` and `api` against a server, and on files."""
import gzip
import json

import pytest

from harness import wait_until
from local_server import batch, part


def one_line_failure(result):
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result
    return result.stderr


def test_wait_returns_the_finished_step_of_its_own_run(server):
    server.upload(part(1, run="earlier"))
    with server.start_cli("report", "--json", "--wait", 100, "--run", "mine", "1.0") as report:
        wait_until(lambda: server.metric("waits") == 1, "the request to wait")
        for node in ("n1", "n2"):
            server.upload(part(1, run="mine", node=node, nodes=2))
        profile = json.load(report.stdout)
    assert (profile["state"], profile["totals"]["tcp_tx_bytes"]) == ("complete", 2000)


def test_wait_outlasts_a_restart(make_server):
    server = make_server()
    with server.start_cli("report", "--json", "--wait", 100, 1) as report:
        wait_until(lambda: server.metric("waits") == 1, "the request to wait")
        server.restart()
        server.upload(part(1))
        assert json.load(report.stdout)["state"] == "complete"


def test_a_wait_that_runs_out_says_how_far_the_job_is(server):
    server.upload(part(2, nodes=3))
    assert "1 of the 3 nodes" in one_line_failure(
        server.cli("report", "--wait", 0.1, "2.0", check=False))
    assert "try later: dcprof report 2.0" in one_line_failure(
        server.cli("report", "--brief", "--wait", 0.1, "2.0", check=False))
    assert "has profiles of: 0" in one_line_failure(server.cli("report", "2.batch", check=False))


def test_a_step_that_no_node_could_profile_says_why(server):
    why = "n1 could not be profiled: the image is missing."
    server.upload(part(3, kind="lost", round=0, quality={"blind_spots": [why]}))
    for options in ([], ["--brief", "--wait", 100]):
        assert one_line_failure(server.cli("report", *options, "3.0", check=False)) == \
            f"dcprof: no profile of 3.0: {why}\n"


def test_a_step_that_no_task_joined_shows_no_zeros(server):
    server.upload(part(33, kind="checkpoint", totals={"process_count": 0, "cpu_user_s": 0}))
    server.upload(part(33, kind="lost", round=2, quality={"blind_spots": ["it began too late."]}))
    assert one_line_failure(server.cli("report", "33", check=False)) == \
        "dcprof: no profile of 33: it began too late.\n"


def test_the_closing_summary_does_not_wait_for_a_server_that_is_down(make_server):
    server = make_server()
    server.stop()
    assert "delivered later: dcprof report 1.0" in one_line_failure(
        server.cli("report", "--brief", "--wait", 100000, "1.0", check=False))
    server.stop_munged()
    assert "MUNGE" in one_line_failure(server.cli("report", "1.0", check=False))


def test_api_prints_the_answer_or_the_reason(server):
    server.upload(part(4, name="two words"))
    assert json.loads(server.cli("api", "jobs?name=two words").stdout)["jobs"][0]["id"] == 4
    assert "status 404" in one_line_failure(server.cli("api", "/api/v1/jobs/404", check=False))


def test_a_batch_in_a_file_gives_what_the_server_gives(server, dcprof, tmp_path):
    parts = [part(5, node="n1", nodes=2, kind="checkpoint", totals={"tcp_tx_bytes": 1}),
             part(5, node="n1", nodes=2, round=2), part(5, node="n2", nodes=2)]
    server.upload(*parts)
    (tmp_path / "batch.gz").write_bytes(gzip.compress(batch(*parts)))
    saved = dcprof("report", "--json", tmp_path / "batch.gz").stdout
    assert json.loads(saved) == server.profile("5.0")
    assert dcprof("report", "--json", "-", input=saved).stdout == saved

    some = json.loads(dcprof("report", "--json", "-", input=batch(*parts[:2]).decode()).stdout)
    assert (some["state"], some["quality"]["missing_nodes"]) == ("partial", ["n2"])


@pytest.mark.parametrize("content, words", [(None, "neither a file nor a job"), ("", "empty"),
                                            ("PID COMM\n", "dcprof import"), ("{}", "not a dcprof"),
                                            ('{"schema": 1, "job": {', "cut short")])
def test_a_bad_file_is_explained(dcprof, tmp_path, content, words):
    if content is not None:
        (tmp_path / "file").write_text(content)
    assert words in one_line_failure(dcprof("report", tmp_path / "file", check=False))


@pytest.mark.parametrize("arguments", [
    "report", "report 1 2", "report --wait soon 1", "watch solver", "watch --count 0 1", "share",
    "login --expires 3", "list --since monday", "list --state done", "list --nodes --name x",
    "api"])
def test_wrong_usage_is_status_2(dcprof, arguments):
    result = dcprof(*arguments.split(), check=False)
    assert result.returncode == 2 and "--help" in result.stderr
