"""Merged profiles go on to a site's own endpoint."""
import gzip
import http.server
import json
import ssl
import threading

import jsonschema
import pytest

from harness import wait_until
from local_server import make_certificate, part

TOKEN = "an example token"


class Receiver(http.server.ThreadingHTTPServer):
    """Answers with each of `statuses`, then with 201."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        make_certificate(folder, "receiver")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "receiver.pem", folder / "receiver.key")
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.statuses, self.requests = [], []

    @property
    def taken(self):
        return [profile for status, _, _, profile in self.requests if status == 201]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.statuses.pop(0) if self.server.statuses else 201
        self.server.requests.append((status, self.path, self.headers,
                                     json.loads(gzip.decompress(body))))
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


@pytest.fixture
def pair(make_server):
    server = make_server(start=False)
    with Receiver(server.folder) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.02]).start()
        server.configure({"server.forward_url": f"https://127.0.0.1:{receiver.server_port}/in/",
                          "server.forward_ca_file": server.folder / "receiver-ca.pem",
                          "server.forward_token_file": server.secret("token", TOKEN + "\n")})
        yield server, receiver
        receiver.shutdown()


def test_a_finished_step_is_forwarded_with_retries(pair, dcprof):
    server, receiver = pair
    receiver.statuses = [503]
    server.start().upload(part(1, nodes=2))
    server.profile(1)
    server.upload(part(1, node="n2", nodes=2))
    wait_until(lambda: receiver.taken, "the profile")

    (_, _, first, _), (_, path, headers, profile) = receiver.requests
    assert (path, headers["Authorization"]) == ("/in/", f"Bearer {TOKEN}")
    assert headers["Content-Encoding"] == "gzip"
    assert headers["Idempotency-Key"] == first["Idempotency-Key"]
    assert profile == server.profile("1.0") and profile["state"] == "complete"
    jsonschema.validate(profile, json.loads(dcprof("schema").stdout))
    assert TOKEN not in server.log


def test_a_refused_profile_does_not_hold_up_the_next(pair):
    server, receiver = pair
    receiver.statuses = [422]
    server.start().upload(part(1))
    wait_until(lambda: receiver.requests, "the first")
    server.upload(part(2))
    wait_until(lambda: receiver.taken and not server.metric("pending_forwards"), "the second")
    assert [profile["job"]["id"] for profile in receiver.taken] == [2]


def test_a_token_that_anyone_can_read_is_not_used(pair):
    server, receiver = pair
    (server.folder / "token").chmod(0o644)
    server.start().upload(part(1))
    wait_until(lambda: server.metric("forward_failures_total"), "an attempt")
    assert "token is secret, but open to every user" in server.log
    assert not receiver.requests and server.metric("pending_forwards") == 1

    (server.folder / "token").chmod(0o600)
    wait_until(lambda: receiver.taken, "the profile")
    assert [headers["Authorization"] for _, _, headers, _ in receiver.requests] == [
        f"Bearer {TOKEN}"]


def test_nothing_goes_to_an_unverified_endpoint_and_the_queue_survives_a_restart(pair):
    server, receiver = pair
    make_certificate(server.folder, "other")
    server.configure({"server.forward_ca_file": server.folder / "other-ca.pem"})
    server.start().upload(part(1))
    wait_until(lambda: server.metric("forward_failures_total"), "an attempt")
    assert "certificate" in server.log and not receiver.requests

    server.restart({"server.forward_ca_file": server.folder / "receiver-ca.pem"})
    wait_until(lambda: receiver.taken, "the profile")
