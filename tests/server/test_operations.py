"""What an admin does with the server: start, monitor, back up, restore and delete."""
import base64
import contextlib
import gzip
import random
import re
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, wait_until
from local_server import ALICE, BOB, NOW, SERVER, part


def job_ids(server):
    return sorted(job["id"] for job in server.get("/api/v1/jobs?limit=1000", "root").json["jobs"])


@pytest.mark.parametrize("settings, words", [
    ({"server.listen": "0.0.0.0"}, "tls_cert_file"),
    ({"server.database": "/nonexistent/dcprof.db"}, "server.database"),
    ({"server.port": 99999}, "server.port"),
    ({"site.reporter_user": "no-such-user"}, "no-such-user"),
    ({"site.server_user": "root"}, "must not be root"),
    ({"server.forward_url": "https://127.0.0.1/"}, "forward_token_file"),
    ({"server.prot": 1}, "port"),
], ids=str)
def test_a_bad_setting_is_named(make_server, settings, words):
    result = make_server(settings, start=False).admin()
    assert result.returncode == 1 and words in result.stderr


def test_a_key_that_anyone_can_read_is_refused(make_server):
    server = make_server(start=False, tls=True)
    (server.folder / "server.key").chmod(0o644)
    assert "chmod o-rw" in server.admin().stderr


def test_it_runs_as_its_own_user_with_private_files_and_only_once(server):
    assert re.search(r"Uid:(\s+1){4}", Path(f"/proc/{server.process.pid}/status").read_text())
    assert {(path.owner(), path.stat().st_mode & 0o77) for path in server.state.iterdir()} == {
        (SERVER, 0)}
    assert "is running" in server.admin().stderr


@pytest.mark.parametrize("sql, words", [("PRAGMA user_version = 99", "newer"),
                                        ("PRAGMA application_id = 1", "not a dcprof database")])
def test_a_newer_or_foreign_database_is_refused_untouched(make_server, sql, words):
    server = make_server()
    server.stop()
    server.edit_database(sql)
    before = server.database.read_bytes()
    result = server.admin()
    assert result.returncode == 1 and words in result.stderr
    assert server.database.read_bytes() == before


def test_a_database_of_the_first_release_opens(make_server):
    """The fixture holds job 1, complete, and job 2, one of whose two nodes has finished."""
    server = make_server({"server.keep_days": 0}, start=False)
    fixture = ROOT / "tests/server/schema-1.db.gz"
    server.database.write_bytes(gzip.decompress(fixture.read_bytes()))
    shutil.chown(server.database, SERVER)
    server.start()
    assert server.profile(1, "root")["totals"]["tcp_tx_bytes"] == 1000
    server.upload(part(2, node="n2", nodes=2, uid=1000))
    job = server.profile(2, "root")
    assert (job["state"], job["totals"]["tcp_tx_bytes"]) == ("complete", 2000)
    assert sorted(job["id"] for job in server.get("/api/v1/jobs", "root").json["jobs"]) == [1, 2]

    fresh = make_server()
    schemas = []
    for each in server, fresh:
        each.stop()
        with contextlib.closing(sqlite3.connect(each.database)) as database:
            schemas.append(set(database.execute("SELECT name, sql FROM sqlite_master")))
    assert schemas[0] == schemas[1]


def test_every_kind_of_part_keeps_its_released_number_in_the_database(make_server):
    server = make_server()
    numbers = {"lost": 0, "pulse": 1, "checkpoint": 2, "final": 3}
    server.upload(*(part(1, node=kind, nodes=5, kind=kind) for kind in numbers))
    server.stop()
    with contextlib.closing(sqlite3.connect(server.database)) as database:
        assert dict(database.execute("SELECT node, kind FROM step_nodes")) == numbers


def test_a_backup_of_a_running_server_restores(make_server):
    server = make_server()
    backup = server.state / "backup.db"
    server.upload(part(1))
    server.upload(part(2, nodes=2))
    profile, link = server.profile(1), server.login()
    assert server.admin("--backup", backup).returncode == 0
    assert "itself" in server.admin("--backup", server.database).stderr
    server.upload(part(3))
    assert "stop it first" in server.admin("--restore", backup).stderr

    server.stop(9)
    damaged = server.secret("damaged.db", "")
    damaged.write_bytes(backup.read_bytes()[:20000])
    for bad in (damaged, server.config, server.state / "absent"):
        assert server.admin("--restore", bad).returncode == 1
    server.start()
    assert job_ids(server) == [1, 2, 3]

    server.stop(9)
    assert server.admin("--restore", backup).returncode == 0
    server.start()
    assert (job_ids(server), server.profile(1)) == ([1, 2], profile)
    assert server.get(link.removeprefix(server.url)).status == 401
    server.upload(part(2, node="n2", nodes=2))
    assert server.profile(2)["state"] == "complete"


def test_deleting_a_user_leaves_no_trace_and_the_others_alone(make_server):
    server = make_server()
    for job in range(1, 21):
        server.upload(part(job, user=BOB, name="confidential", node="bobs-node"))
    server.upload(part(21))
    server.settle()
    link = server.login(BOB)
    assert server.admin("--delete-user", BOB).stdout == f"deleted 20 jobs of {BOB}\n"
    assert job_ids(server) == [21]
    assert server.get(link.removeprefix(server.url)).status == 401
    for path in server.state.iterdir():
        assert not re.search(b"confidential|bobs-node", path.read_bytes()), path


def test_retention_by_age_and_a_late_repeat(make_server):
    server = make_server()
    for job in (1, 2):
        server.upload(part(job, start=NOW - 40 * 86400))
    server.settle()
    server.stop()
    server.edit_database("UPDATE jobs SET heard_us = start_us WHERE id = 1;"
                         "UPDATE steps SET complete_at_us = start_us")
    server.configure({"server.keep_days": 30})
    server.start()
    wait_until(lambda: job_ids(server) == [2], "the old job to go")

    # By now its parts have been dropped, and only its profile is kept.
    server.upload(part(2, start=NOW - 40 * 86400))
    assert server.profile(2)["totals"]["tcp_tx_bytes"] == 1000


def test_retention_by_size_takes_the_oldest_finished_jobs(make_server):
    server = make_server()
    noise = base64.b64encode(random.Random(1).randbytes(45000)).decode()
    server.upload(part(100, kind="pulse", start=NOW - 9999))
    for job in range(1, 21):
        server.upload(part(job, start=NOW - 1000 + job, quality={"blind_spots": [noise]}))
    server.settle()
    limit = server.metric("database_bytes") // 2
    server.restart({"server.max_database_bytes": limit})
    wait_until(lambda: server.metric("database_bytes") <= limit, "the database to shrink")
    *kept, running = job_ids(server)
    assert running == 100 and 5 <= len(kept) <= 10 and kept == list(range(kept[0], 21))


def test_promtool_accepts_the_metrics(make_server):
    server = make_server()
    server.upload(part(4127, nodes=3), part(4127, node="n2", nodes=3))
    metrics = server.get("/metrics").body
    subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)
    assert (server.metric("uploaded_parts_total"), server.metric("running_steps")) == (2, 1)
    assert set(re.findall(rb"(\w+)=", metrics)) == {b"code"}


def test_pages_find_their_root_and_assets_change_without_a_restart(server):
    (server.web / "index.html").write_text("@BASE@a @BASE@b")
    assert [server.get(path).body for path in ("/", "/site", "/jobs/12.0")] == [
        b"./a ./b", b"./a ./b", b"../a ../b"]
    for text in ("one", "two"):
        (server.web / "mine.js").write_text(text)
        response = server.get("/assets/mine.js")
        assert response.body == text.encode()
    assert response.headers["Content-Type"].startswith("text/javascript")
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    for name in ("../dcprof.conf", "..%2Fdcprof.conf", "%2e%2e%2fdcprof.conf", "..", "absent"):
        assert server.get(f"/assets/{name}").status == 404


def test_openapi_and_the_manual_describe_every_route(server):
    table = re.findall(r'\{"([A-Z]+)", "(/[^"]*)", ACCESS_(\w+)',
                       (ROOT / "server/routes/table.c").read_text())
    paths = server.get("/api/v1/openapi.json").json["paths"]
    assert {(method.upper(), path) for path in paths for method in paths[path]} == {
        (method, path) for method, path, _ in table}

    manual = (ROOT / "docs/reference/api.md").read_text()
    for method, path, access in table:
        operation = paths[path][method.lower()]
        names = {where: {each["name"] for each in operation["parameters"] if each["in"] == where}
                 for where in ("path", "query")}
        assert names["path"] == set(re.findall(r"\{(\w+)\}", path))
        assert re.search(f"`{method} {re.escape(path)}[`?]", manual), path

        example = re.sub(r"\{\w+\}", "1", path)
        assert (server.request(method, example).status == 401) == bool(operation["security"])
        if access not in ("ANYONE", "REPORTER"):
            taken = server.request(method, example + "?x=1", "root").json["error"].split(": ")[1]
            assert names["query"] == set(taken.split()) - {"none"}
    assert server.get("/api/v1/schema.json", ALICE).json["properties"]["totals"]
