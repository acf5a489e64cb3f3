"""Who may upload and read: MUNGE, links and the login proxy."""
import json
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import wait_until
from local_server import (ALICE, BOB, REPORTER, SUPPORT, as_user, batch, make_certificate, part,
                          uid)

READS = ["/api/v1/jobs/1", "/api/v1/jobs/1/steps/0", "/api/v1/jobs/1/live", "/api/v1/jobs/9_3",
         "/api/v1/jobs/1?run=r1-0&cluster=test", "/api/get/all?job=1", "/legacy/names?job=1"]


@pytest.fixture(scope="module", autouse=True)
def jobs(server):
    server.upload(part(1, array_job_id=9, array_task_id=3))
    server.upload(part(2))
    server.upload(part(3, user=BOB))


def bearer(link):
    return {"Authorization": "Bearer " + parse_qs(urlsplit(link.strip()).query)["token"][0]}


def follow(server, link):
    """Opens a link, and returns its redirect and the header that a browser would then send."""
    response = server.get(link.strip().removeprefix(server.url))
    assert response.status == 303, response.body
    return response, {"Cookie": response.headers["Set-Cookie"].split(";")[0]}


@pytest.mark.parametrize("path", READS)
def test_only_the_owner_and_staff_read_a_job(server, path):
    statuses = {user: server.get(path, user).status
                for user in (ALICE, SUPPORT, "root", BOB, REPORTER, None)}
    assert statuses == {ALICE: 200, SUPPORT: 200, "root": 200, BOB: 404, REPORTER: 404, None: 401}


def test_anothers_job_looks_like_none_at_all(server):
    for path in ("/api/v1/jobs/{}", "/api/v1/jobs/{}/steps/5", "/api/v1/jobs/{}?wait=0.01"):
        theirs, absent = (server.get(path.format(job), BOB).body for job in (1, 7))
        assert theirs == absent.replace(b"7", b"1")


def test_lists_hold_only_what_the_caller_may_see(server):
    def listed(user, query=""):
        return sorted(job["id"] for job in server.get(f"/api/v1/jobs{query}", user).json["jobs"])

    assert (listed(ALICE), listed(BOB), listed(SUPPORT)) == ([1, 2], [3], [1, 2, 3])
    assert listed(BOB, f"?user={ALICE}") == listed(SUPPORT, "?mine=1") == []
    assert listed(SUPPORT, f"?user={BOB}") == [3]
    for path in ("/api/v1/jobs?all=1", "/api/v1/site/nodes", "/api/v1/site/mounts",
                 "/api/v1/site/load?node=n1"):
        assert (server.get(path, BOB).status, server.get(path, SUPPORT).status) == (403, 200)


@pytest.mark.parametrize("user, status", [(ALICE, 403), ("root", 403), (None, 401)])
def test_only_the_reporter_uploads(server, user, status):
    assert server.request("POST", "/api/v1/jobs/4/steps/0", user, batch(part(4))).status == status
    assert server.get("/api/v1/jobs/4", "root").status == 404


def test_a_credential_serves_one_request_once(server):
    signed = server.credential(ALICE, "GET", "/api/v1/jobs/1")
    assert [server.get("/api/v1/jobs/1", headers=signed).status for _ in range(2)] == [200, 401]
    for method, path in [("GET", "/api/v1/jobs/2"), ("GET", "/api/v1/jobs/1?cluster=test"),
                         ("POST", "/api/v1/jobs/1")]:
        other = server.credential(ALICE, method, path)
        assert server.get("/api/v1/jobs/1", headers=other).status == 401

    path = "/api/v1/jobs/4/steps/0"
    signed = server.credential(REPORTER, "POST", path, batch(part(4)))
    assert server.request("POST", path, None, batch(part(4, user=BOB)), signed).status == 401
    assert server.get("/api/v1/me", headers={"Authorization": "MUNGE nonsense"}).status == 401


@pytest.mark.parametrize("user, signer", [(ALICE, ALICE), ("root", "daemon")])
def test_the_client_restricts_its_credential_and_never_signs_as_root(make_server, user, signer):
    server = make_server(start=False)
    server.start_munged()
    server.reservation.listen()
    with server.start_cli("api", "me", user=user), server.reservation.accept()[0] as connection:
        header = next(line for line in connection.makefile("rb") if b"Authorization" in line)

    def decode(reader):
        return subprocess.run(["unmunge", "-S", server.folder / "munge.sock", "-k", "UID", "-o",
                               "/dev/null"], input=header.split()[2], capture_output=True, cwd="/",
                              **as_user(reader))

    assert decode("root").returncode != 0
    assert f"({uid(signer)})".encode() in decode("daemon").stdout


def test_roots_client_is_an_admin(server):
    me = json.loads(server.cli("api", "me", user="root").stdout)
    assert (me["user"], me["admin"]) == ("root", True)
    me = json.loads(server.cli("api", "/api/v1/me", user=SUPPORT).stdout)
    assert (me["staff"], me["admin"]) == (True, False)


def test_a_login_link_reads_as_its_user_until_it_is_revoked(server):
    response, cookie = follow(server, server.login(ALICE))
    assert response.headers["Location"] == "./"
    assert "HttpOnly" in response.headers["Set-Cookie"]
    assert server.get("/api/v1/me", headers=cookie).json["user"] == ALICE
    assert [server.get(f"/api/v1/jobs/{job}", headers=cookie).status for job in (1, 3)] == [
        200, 404]
    assert server.request("POST", "/api/v1/links", headers=cookie).status == 403
    server.cli("login", "--revoke", user=BOB)
    assert server.get("/api/v1/me", headers=cookie).status == 200
    server.cli("login", "--revoke")
    assert server.get("/api/v1/me", headers=cookie).status == 401


def test_a_shared_link_shows_one_job_beside_any_login(server):
    link = server.cli("share", "9_3").stdout
    response, cookie = follow(server, link)
    assert response.headers["Location"] == "./1?run=r1-0"
    for proof in (cookie, bearer(link)):
        assert server.get("/api/v1/jobs/1/steps/0", headers=proof).status == 200
        for path in ("/api/v1/jobs/2", "/api/v1/jobs", "/api/get/all", "/api/v1/site/nodes"):
            assert server.get(path, headers=proof).status in (401, 403, 404)

    both = {"Cookie": f"{cookie['Cookie']}; {follow(server, server.login(BOB))[1]['Cookie']}"}
    assert [server.get(f"/api/v1/jobs/{job}", headers=both).status for job in (1, 2, 3)] == [
        200, 404, 200]

    number = server.get("/api/v1/links", ALICE).json[-1]["id"]
    assert str(number) in server.cli("share", "--list").stdout
    assert server.cli("share", f"--revoke={number}", user=BOB, check=False).returncode == 1
    server.cli("share", f"--revoke={number}")
    assert server.get("/api/v1/jobs/1", headers=bearer(link)).status == 401


def test_a_shared_link_does_not_pass_to_a_later_job_with_its_id(server):
    server.upload(part(50, run="first"))
    proof = bearer(server.cli("share", 50).stdout)
    server.upload(part(50, run="second", user=BOB))
    server.upload(part(50, run="third"))
    assert server.get("/api/v1/jobs/50", headers=proof).json["job"]["run"] == "first"
    assert server.get("/api/v1/jobs/50?run=second", headers=proof).status == 404


def test_only_its_owner_shares_a_job(server):
    assert "no profile" in server.cli("share", 1, user=BOB, check=False).stderr
    assert "only its owner" in server.cli("share", 1, user=SUPPORT, check=False).stderr


def test_links_expire_and_cannot_be_altered(server):
    brief = bearer(server.cli("login", "--expires", "0.2s").stdout)
    wait_until(lambda: server.get("/api/v1/me", headers=brief).status == 401, "the link to expire")
    assert "at most 24 hours" in server.cli("login", "--expires", "2d", check=False).stderr

    mine, staff = (bearer(server.login(user))["Authorization"] for user in (BOB, SUPPORT))
    for forged in (staff.split("-")[0] + "-" + mine.split("-")[1], staff[:-1], staff + "0"):
        assert server.get("/api/v1/me", headers={"Authorization": forged}).status == 401
    assert staff.split("-")[1] not in server.log


def test_the_login_proxy_is_believed_only_with_its_secret(make_server):
    server = make_server({"server.proxy_user_header": "X-Remote-User"}, start=False)
    assert "proxy_secret_file" in server.admin().stderr
    secret = "correct horse battery staple"
    server.configure({"server.proxy_secret_file": server.secret("proxy", secret + "\n")})
    server.start()

    def me(user, given):
        return server.get("/api/v1/me", headers={"X-Remote-User": user,
                                                 "X-Dcprof-Proxy-Secret": given})

    assert (me(ALICE, secret).json["user"], me(ALICE, secret).json["via"]) == (ALICE, "proxy")
    for user, given in [(ALICE, ""), (ALICE, secret[:-1] + "x"), ("root", secret),
                        ("daemon", secret), ("no-such-user", secret)]:
        assert me(user, given).status == 401


def test_links_name_the_server_as_browsers_reach_it(make_server):
    server = make_server({"server.browser_url": "https://portal.example.org/prof/"})
    link = server.login()
    assert link.startswith("https://portal.example.org/prof/?token=")
    for path in ("/?", "/prof/?"):
        cookie = server.get(path + urlsplit(link).query).headers["Set-Cookie"]
        assert "Secure" in cookie and "Path=/prof/;" in cookie


def test_tls_is_verified_and_a_prefix_works(make_server):
    server = make_server(tls=True, prefix="/hpc/dcprof")
    server.upload(part(1))
    unused_proxy = {"https_proxy": f"http://127.0.0.1:{server.port}"}
    assert "solver" in server.cli("list", env=unused_proxy).stdout
    cookie = follow(server, server.login())[0].headers["Set-Cookie"]
    assert "Secure" in cookie and "Path=/hpc/dcprof/;" in cookie

    make_certificate(server.folder, "other")
    server.configure({"site.ca_file": server.folder / "other-ca.pem"})
    refused = server.cli("list", check=False)
    assert refused.returncode == 1 and "certificate" in refused.stderr
