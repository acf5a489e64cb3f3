"""What the server refuses to start with, TLS, secrets, and each stated limit at its very edge."""
import gzip
import shutil
import socket
import ssl
from pathlib import Path

import pytest

from harness import PATIENCE_S, wait_until
from local_server import ALICE, BOB, REPORTER, batch, make_certificate, part

MAX_BODY_BYTES = 16 << 20
MAX_DEPTH = 16
PROXY_SECRET, FORWARD_TOKEN = "proxy secret of some length", "forward-token-1234"
PASTED_SECRET = f"\ufeff {PROXY_SECRET}\t\r\nand a remark\n"


@pytest.fixture
def full_server(make_server):
    """Not started. It has every secret there is, and forwards to a port of its own."""
    server = make_server(start=False, tls=True)
    server.configure({"server.proxy_user_header": "X-Remote-User",
                      "server.proxy_secret_file": server.secret("proxy", PASTED_SECRET),
                      "server.forward_url": f"{server.url}/nowhere",
                      "server.forward_ca_file": server.folder / "server-ca.pem",
                      "server.forward_token_file": server.secret("token", FORWARD_TOKEN)})
    return server


def test_paths_that_others_can_change_are_refused(full_server):
    server = full_server
    server.start().stop()
    for name in ("dcprof.conf", ".", "state", "state/dcprof.db", "web", "proxy", "server-ca.pem"):
        path = server.folder / name
        owner, mode = path.owner(), path.stat().st_mode
        path.chmod(mode | 0o002)
        assert f"{path} can be written by others" in server.admin().stderr
        path.chmod(mode)
        shutil.chown(path, BOB)
        assert f"{path} belongs to uid" in server.admin().stderr
        shutil.chown(path, owner)
    server.start()


def test_secrets_reach_no_log_answer_or_command_line(full_server):
    server = full_server.start()
    server.upload(part(1))
    token = server.request("POST", "/api/v1/links", ALICE).json["token"]
    path = f"/api/v1/jobs/2/steps/0?token={token}"
    signed = server.credential(REPORTER, "POST", path, b"[")
    proxied = {"X-Remote-User": ALICE, "X-Dcprof-Proxy-Secret": PROXY_SECRET}
    answers = [server.request("POST", path, None, b"[", signed),
               server.get("/api/v1/me", headers=signed), server.get("/api/v1/me", headers=proxied),
               server.get(f"/nowhere?token={token}"), server.get(f"/api/v1/me?token={token}0"),
               server.get("/api/v1/links", ALICE), server.get("/metrics")]
    assert [answer.status for answer in answers] == [400, 401, 200, 404, 401, 200, 200]
    wait_until(lambda: "forwarding" in server.log, "a failure to forward")
    assert "refused /api/v1/jobs/2/steps/0" in server.log

    with server.start_cli("report", "--wait", 100, "3.0") as client:
        wait_until(lambda: server.metric("waits") == 1, "the client to wait")
        shown = [Path(f"/proc/{process.pid}/{name}").read_text()
                 for process in (server.process, client) for name in ("cmdline", "environ")]
        client.kill()
    everything = "".join([server.log, *shown, *(answer.body.decode() for answer in answers)])
    for secret in (token.split("-")[1], PROXY_SECRET, FORWARD_TOKEN, "MUNGE:A",
                   Path(f"{server.database}.key").read_text(),
                   (server.folder / "server.key").read_text().splitlines()[1]):
        assert secret not in everything
    assert signed["Authorization"].startswith("MUNGE MUNGE:A")


def test_the_client_sends_nothing_without_the_right_ca_and_name(make_server):
    server = make_server(tls=True)
    make_certificate(server.folder, "other")
    right = dict(server.settings)
    believing = {name: str(right["site.ca_file"]) for name in ("CURL_CA_BUNDLE", "SSL_CERT_FILE")}
    for wrong, words in [({"site.ca_file": server.folder / "other-ca.pem"}, "certificate"),
                         ({"site.url": server.url.replace("127.0.0.1", "localhost")}, "host name"),
                         ({"site.url": "http://server.invalid"}, "must use https")]:
        server.configure(right | wrong)
        refused = server.cli("login", check=False, env=believing)
        assert refused.returncode == 1 and words in refused.stderr
    server.configure(right)
    assert server.get("/api/v1/links", ALICE).json == []
    server.login()
    assert len(server.get("/api/v1/links", ALICE).json) == 1


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_tls_before_1_2_is_refused(make_server):
    server = make_server(tls=True)

    def shake_hands(version):
        context = ssl.create_default_context(cafile=server.folder / "server-ca.pem")
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.minimum_version = context.maximum_version = version
        with socket.create_connection(("127.0.0.1", server.port), PATIENCE_S) as connection:
            context.wrap_socket(connection, server_hostname="127.0.0.1").close()

    shake_hands(ssl.TLSVersion.TLSv1_2)
    with pytest.raises(OSError) as refusal:
        shake_hands(ssl.TLSVersion.TLSv1_1)
    assert "NO_PROTOCOLS" not in str(refusal.value), "the client did not even try"


def post(server, job, body, **options):
    return server.request("POST", f"/api/v1/jobs/{job}/steps/0", REPORTER, body, **options).status


def test_the_size_of_a_body_as_sent_and_inflated(server):
    largest = batch(part(1)).ljust(MAX_BODY_BYTES)
    assert post(server, 1, b"", headers={"Content-Length": MAX_BODY_BYTES + 1}) == 413
    assert post(server, 1, gzip.compress(largest + b" ", 1)) == 413
    assert server.get("/api/v1/jobs/1", ALICE).status == 404
    assert (post(server, 1, largest), post(server, 1, gzip.compress(largest, 1))) == (200, 200)
    assert server.get("/api/v1/me", ALICE, headers={"Content-Length": 1}).status == 413


def test_nesting(server):
    def nested(depth):
        return batch(part(2, later_field="@")).replace(b'"@"', b"[" * depth + b"]" * depth)

    assert [post(server, 2, nested(depth)) for depth in (1 << 20, MAX_DEPTH + 1, 8)] == [
        400, 400, 200]


def test_the_size_of_headers(server):
    assert [server.get("/healthz", headers={"X-Filler": "x" * size}).status
            for size in (30 << 10, 64 << 10)] == [200, 431]


def test_a_body_that_never_ends_is_cut_off(make_server):
    server = make_server({"server.request_timeout_s": 1})
    connection = server.open("POST", "/api/v1/jobs/1/steps/0", REPORTER,
                             headers={"Content-Length": 1000})
    with pytest.raises(ConnectionError):
        connection.getresponse()
    assert server.metric("timed_out_connections_total") >= 1
