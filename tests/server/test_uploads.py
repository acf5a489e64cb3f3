"""From the nodes' parts to the profiles of steps and jobs."""
import gzip
import itertools
import json
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from local_server import ALICE, NOW, REPORTER, batch, part


def sent(amount):
    return {"tcp_tx_bytes": amount}


def summary(profile):
    quality = profile["quality"]
    return profile["state"], profile["totals"]["tcp_tx_bytes"], quality["missing_nodes"]


def test_a_step_is_complete_once_every_node_has_sent_its_final_part(server):
    server.upload(*(part(1, node=f"n{i}", nodes=3, totals=sent(10 ** i)) for i in (1, 2)))
    running = server.profile("1/steps/0")
    assert summary(running) == ("running", 110, ["n3"])
    assert running["job"]["end"] is None

    server.upload(part(1, node="n3", nodes=3, totals=sent(1000)))
    profile = server.profile("1/steps/0")
    assert summary(profile) == ("complete", 1110, [])
    assert (profile["quality"]["gather"], profile["part"]) == ("mpi", None)
    assert profile["job"]["end"] == NOW - 90
    assert profile["findings"]


@pytest.mark.parametrize("seed", range(4))
def test_order_and_repeats_change_nothing(server, seed):
    kinds = ["lost", "pulse", "checkpoint", "pulse", "checkpoint", "final"]
    parts = [part(10 + seed, node=f"n{n}", nodes=3, kind=kind, round=round, totals=sent(n * round))
             for n in (1, 2, 3) for round, kind in enumerate(kinds)] * 2
    random.Random(seed).shuffle(parts)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda i: server.upload(*parts[i:i + 4]), range(0, len(parts), 4)))
    profile = server.profile(f"{10 + seed}.0")
    assert summary(profile) == ("complete", (1 + 2 + 3) * 5, [])
    assert profile["quality"]["blind_spots"] == []


def test_a_running_step_shows_its_newest_totals(server):
    for kind, round, shown in [("pulse", 1, 1), ("pulse", 3, 3), ("pulse", 2, 3),
                               ("checkpoint", 5, 5), ("pulse", 6, 6), ("checkpoint", 4, 6)]:
        server.upload(part(2, kind=kind, round=round, totals=sent(round)))
        profile = server.profile(2)
        assert summary(profile) == ("running", shown, [])
        assert any("no checkpoint" in spot for spot in profile["quality"]["blind_spots"]) \
            == (shown < 5)


def test_a_lost_node_keeps_its_checkpoint_and_the_summary_says_why(server):
    lost = part(3, node="n2", nodes=2, kind="lost", round=0,
                quality={"blind_spots": ["The collector was killed."]})
    server.upload(part(3, node="n2", nodes=2, kind="checkpoint", totals=sent(5)),
                  part(3, node="n1", nodes=2, totals=sent(100)), lost)
    assert summary(server.profile("3.0")) == ("partial", 105, ["n2"])
    assert server.profile(3)["state"] == "partial"

    closing = server.cli("report", "--brief", "--wait", 100, "3.0", check=False)
    assert (closing.returncode, closing.stdout) == (1, "")
    assert closing.stderr.count("\n") == 1
    assert "n2: The collector was killed." in closing.stderr

    server.upload(part(3, node="n2", nodes=2, round=2, totals=sent(7)), gather="direct")
    profile = server.profile("3.0")
    assert summary(profile) == ("complete", 107, [])
    assert (profile["quality"]["gather"], profile["quality"]["blind_spots"]) == ("direct", [])


def test_gather_is_that_of_the_final_parts(server):
    server.upload(part(4, kind="checkpoint"), gather="direct")
    server.upload(part(4, round=2), gather="mpi")
    server.upload(part(4, round=2), gather="direct")
    assert server.profile(4)["quality"]["gather"] == "mpi"


def test_a_silent_node_makes_its_step_partial_until_it_is_heard(make_server):
    server = make_server({"server.silence_s": 0.2})
    server.upload(part(1, node="n1", nodes=2))
    profile = json.loads(server.cli("report", "--json", "--wait", 100, "1.0").stdout)
    assert summary(profile) == ("partial", 1000, ["n2"])
    assert "n2" in profile["quality"]["blind_spots"][0]

    server.upload(part(1, node="n2", nodes=2))
    assert summary(server.profile(1)) == ("complete", 2000, [])


def test_a_job_is_the_merge_of_its_steps(server):
    server.upload(part(5, "0", totals=sent(1), name="step"))
    server.upload(part(5, "batch", kind="pulse", totals=sent(20), name="script", start=NOW - 101))
    assert summary(server.profile(5)) == ("running", 21, [])
    server.upload(part(5, "batch", round=2, totals=sent(30), name="script", start=NOW - 101))
    job = server.profile(5)
    assert summary(job) == ("complete", 31, [])
    assert (job["job"]["name"], job["job"]["step"]) == ("script", None)
    assert sorted(step["step"] for step in job["steps"]) == ["0", "batch"]


@pytest.mark.parametrize("job, order", list(enumerate(itertools.permutations(range(4)), 100))[::3])
def test_a_requeued_jobs_attempts_stay_apart_in_any_order_of_arrival(server, job, order):
    parts = [part(job, step, run=f"{attempt}-{step}", totals=sent(amount), start=NOW - age,
                  restart_count=attempt)
             for attempt, step, amount, age in [(0, "batch", 1, 900), (0, "0", 2, 899),
                                                (1, "batch", 10, 100), (1, "0", 20, 99)]]
    for index in order:
        server.upload(parts[index])
    assert server.profile(job)["totals"]["tcp_tx_bytes"] == 30
    assert server.profile(f"{job}?run=0-0")["totals"]["tcp_tx_bytes"] == 3


def test_a_step_id_that_recurs_starts_an_attempt(server):
    for step, run, amount, age in [("1", "a", 10, 500), ("1", "b", 100, 90), ("3", "c", 200, 80),
                                   ("2", "d", 20, 400)]:
        server.upload(part(6, step, run=run, totals=sent(amount), start=NOW - age))
    assert [server.profile(f"6?run={run}")["totals"]["tcp_tx_bytes"] for run in "ab"] == [30, 300]
    assert server.profile("6.1")["job"]["run"] == "b"


def test_an_id_that_wrapped_around_is_a_new_job_but_a_wrong_clock_is_not(make_server):
    server = make_server()
    for job in (1, 2):
        server.upload(part(job, start=NOW - 30 * 86400, totals=sent(1)))
    server.stop()
    server.edit_database("UPDATE jobs SET heard_us = start_us")
    server.start()
    server.upload(part(1, "0"))
    server.upload(part(2, "1"))
    assert [summary(server.profile(job)) for job in (1, 2)] == [("complete", 1000, [])] * 2

    server.upload(part(3, "batch"))
    server.upload(part(3, nodes=2, start=NOW - 400 * 86400))
    server.upload(part(3, nodes=2, node="n2"))
    assert summary(server.profile(3)) == ("complete", 3000, [])


def test_every_spelling_of_a_job(server):
    server.upload(part(21, "batch", array_job_id=20, array_task_id=4))
    server.upload(part(31, "0+1", het_job_id=30, het_offset=1))
    server.upload(part(21, "0", cluster="other", start=NOW - 5000))

    def found(*arguments):
        job = json.loads(server.cli("report", "--json", *arguments).stdout)["job"]
        return job["cluster"], job["id"], job["step"]

    assert found("21") == found("20_4") == ("test", 21, None)
    assert found("21.batch") == found("20_4.batch") == ("test", 21, "batch")
    assert found("30+1") == ("test", 31, None)
    assert found("30+1.0") == found("31.0+1") == ("test", 31, "0+1")
    assert found("--cluster", "other", "21") == ("other", 21, None)


@pytest.mark.parametrize("body, status, words", [
    (b"", 400, "JSON"),
    (b"[1]", 400, "JSON object"),
    (batch(part(7))[:-20], 400, "cut short"),
    (gzip.compress(batch(part(7)), mtime=0)[:-9], 400, "cut short"),
    (batch(), 400, "no parts"),
    (batch(part(7), gather="pigeon"), 400, "gather"),
    (batch(part(7)).replace(b'"schema": 1', b'"schema": 2', 1), 400, "schema"),
    (batch(part(7), part(7, run="another")), 400, "another run"),
    (batch(part(7), part(7, node="n2", totals=sent(-1))), 400, "part 2: totals: tcp_tx_bytes"),
    (batch({"schema": 1}), 400, "lacks"),
    (batch(part(7, totals={"x": json.loads("[" * 40 + "]" * 40)})), 400, "nesting"),
    (batch(part(8)), 422, "path"),
    (gzip.compress(b" " * (17 << 20), mtime=0), 413, "inflates"),
], ids=itertools.count())
def test_a_bad_batch_is_refused_whole_with_its_cause(server, body, status, words):
    response = server.request("POST", "/api/v1/jobs/7/steps/0", REPORTER, body)
    assert response.status == status
    assert words in response.json["error"]
    assert server.get("/api/v1/jobs/7", ALICE).status == 404


def test_what_was_acknowledged_survives_a_kill(make_server):
    server = make_server()
    acknowledged = []

    def upload_until_killed(first):
        for job in range(first, 100000, 2):
            try:
                server.upload(part(job, node="n1", nodes=2))
            except OSError:
                return
            acknowledged.append(job)

    with ThreadPoolExecutor(2) as pool:
        uploaders = [pool.submit(upload_until_killed, first) for first in (1, 2)]
        wait_until(lambda: len(acknowledged) >= 10 or uploaders[0].done())
        server.stop(signal.SIGKILL)
    server.start()
    assert len(acknowledged) >= 10
    for job in acknowledged:
        server.upload(part(job, node="n2", nodes=2))
        assert summary(server.profile(job)) == ("complete", 2000, [])


def test_uploads_do_not_merge_a_running_step_again_and_again(make_server):
    server = make_server()
    for first in range(1, 301, 10):
        server.upload(*(part(1, node=f"n{i}", nodes=300) for i in range(first, first + 10)))
    assert summary(server.profile(1)) == ("complete", 300 * 1000, [])
    assert server.metric("merges_total") < 30
