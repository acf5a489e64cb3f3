"""The server's limits, and its own trouble."""
import http.client
import select
import socket
import subprocess

import pytest

from harness import PATIENCE_S, wait_until
from local_server import ALICE, REPORTER, SERVER, batch, part, uid

UPLOAD = "/api/v1/jobs/1/steps/0"


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE_S)


def is_closed(connection, within=PATIENCE_S):
    try:
        return bool(select.select([connection], [], [], within)[0]) and connection.recv(1) == b""
    except ConnectionError:
        return True


@pytest.mark.parametrize("user, length, status", [(REPORTER, 17 << 20, 413), (None, 1000, 401),
                                                  (ALICE, 1000, 403)])
def test_an_upload_is_refused_before_its_body_is_sent(server, user, length, status):
    assert server.request("POST", UPLOAD, user, headers={"Content-Length": length}).status == status


def test_a_chunked_body_is_cut_off_at_the_limit(server):
    connection = server.connect()
    with pytest.raises((ConnectionError, http.client.RemoteDisconnected)):
        connection.request("POST", UPLOAD, (b" " * (1 << 20) for _ in range(20)),
                           server.credential(REPORTER, "POST", UPLOAD))
        connection.getresponse()
    assert server.get("/healthz").status == 200


def test_unknown_routes_and_methods(server):
    assert server.get("/api/v2/jobs").status == 404
    assert server.request("PUT", "/healthz").status == 405
    assert server.get("/api/v1/jobs/solver", ALICE).status == 400
    assert server.request("HEAD", "/healthz").status == 200


def test_slow_and_idle_clients_are_cut_off_but_waiting_ones_are_not(make_server):
    server = make_server({"server.request_timeout_s": 1})
    with server.start_cli("report", "--brief", "--wait", 100, "1.0") as report:
        wait_until(lambda: server.metric("waits") == 1, "the request to wait")
        with connect(server) as idle, connect(server) as slow:
            slow.sendall(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
            wait_until(lambda: is_closed(slow, 0.1) or not slow.send(b"x"), "the cut")
            assert is_closed(idle)
        server.upload(part(1))
        assert report.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("limit", ["server.max_connections", "server.max_connections_per_address"])
def test_connections_past_the_limit_are_closed_at_once(make_server, limit):
    server = make_server({limit: 3, "server.request_timeout_s": 1000})
    held = [connect(server) for _ in range(3)]
    with connect(server) as extra:
        assert is_closed(extra)
    held[0].sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
    assert b"200" in held[0].recv(100)
    for connection in held:
        connection.close()

    def answers():
        try:
            return server.get("/healthz").status == 200
        except ConnectionError:
            return False

    wait_until(answers, "room for a connection")


def test_without_munged_nodes_are_told_to_try_again(make_server):
    server = make_server()
    body = batch(part(1))
    signed = server.credential(REPORTER, "POST", UPLOAD, body)
    server.stop_munged()
    response = server.request("POST", UPLOAD, None, body, signed)
    assert (response.status, response.headers["Retry-After"]) == (503, "2")
    server.start_munged()
    server.upload(part(1))


def test_a_full_disk_refuses_uploads_for_now_and_still_serves_reports(make_server):
    server = make_server(start=False)
    server.start("unshare", "--mount", "sh", "-c",
                 f"mount -t tmpfs -o size=4m,mode=700,uid={uid(SERVER)} none {server.state}"
                 ' && exec "$@"', "sh")
    server.upload(part(1, kind="checkpoint"))
    filler = f"/proc/{server.process.pid}/root{server.state}/filler"
    subprocess.run(["dd", "if=/dev/zero", f"of={filler}", "bs=4k", "count=2000"],
                   capture_output=True)

    assert "full" in server.upload(part(1, round=2), status=503).json["error"]
    assert server.profile(1)["state"] == "running"
    subprocess.run(["rm", filler], check=True)
    server.upload(part(1, round=2))
    assert server.profile(1)["state"] == "complete"


def test_a_stop_lets_the_upload_under_way_finish(make_server):
    server = make_server()
    body = batch(part(1))
    with connect(server) as connection:
        signed = server.credential(REPORTER, "POST", UPLOAD, body)["Authorization"]
        connection.sendall(f"POST {UPLOAD} HTTP/1.1\r\nAuthorization: {signed}\r\nContent-Length: "
                           f"{len(body)}\r\nExpect: 100-continue\r\n\r\n".encode())
        assert b"100 Continue" in connection.recv(100)
        server.process.terminate()
        wait_until(lambda: "stopping" in server.log, "the server to begin stopping")
        connection.sendall(body)
        assert b"200 OK" in connection.recv(100)
    server.restart()
    assert server.profile(1)["state"] == "complete"
