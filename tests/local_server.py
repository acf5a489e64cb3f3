"""A real dcprof-server and munged on loopback, with no sandbox, and parts to upload to it.

    from local_server import ALICE, make_server, part, server  # noqa: F401

    def test_report(server):                     # one server for the tests of a file
        server.upload(part(7, name="solver"))
        assert server.get("/api/v1/jobs/7", ALICE).json["job"]["name"] == "solver"
        browser.get(server.login(ALICE))

Its users are accounts that every Linux system has, so none is created.
"""
import contextlib
import dataclasses
import grp
import gzip
import hashlib
import http.client
import json
import os
import pwd
import shutil
import signal
import socket
import sqlite3
import ssl
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import BIN, BUILD, PATIENCE_S, wait_until

SERVER, REPORTER = "daemon", "bin"
ALICE, BOB, SUPPORT = "games", "mail", "lp"
NOW = int(time.time())


def uid(user):
    return pwd.getpwnam(user).pw_uid


def as_user(user):
    """Options for subprocess."""
    return {"user": user, "group": pwd.getpwnam(user).pw_gid, "extra_groups": []}


def part(job, step="0", node="n1", kind="final", round=1, nodes=1, user=ALICE, run=None,
         start=NOW - 100, seconds=10, totals=None, tables=None, quality=None, **facts):
    """One node's part. `totals` are also its row in `nodes`; `facts` go into `job`."""
    totals = {"cpu_user_s": 1, "tcp_tx_bytes": 1000} if totals is None else totals
    ended = {"end": start + seconds, "exit_code": 0} if kind == "final" else {}
    return {
        "schema": 1,
        "part": {"node": node, "round": round, "kind": kind},
        "job": {"cluster": "test", "id": job, "step": step, "run": run or f"r{job}-{step}",
                "uid": uid(user), "user": user, "name": "solver", "start": start,
                "updated": start + seconds, "node_count": nodes, "node_list": f"n[1-{nodes}]",
                **ended, **facts},
        "quality": {"layers": ["io", "net", "node", "syscalls", "time"], **(quality or {})},
        **({} if kind == "lost" else
           {"totals": totals, "nodes": [{"node": node, "members": 1, **totals}], **(tables or {})}),
    }


def batch(*parts, gather="mpi"):
    return json.dumps({"schema": 1, "gather": gather, "parts": parts}).encode()


def request_digest(method, path, body=b""):
    return hashlib.sha256(f"dcprof request 1\0{method}\0{path}\0".encode() + body).digest()


def make_certificate(folder, name):
    """A private CA in NAME-ca.pem, and NAME.pem with NAME.key for loopback."""
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
               "-nodes", "-days", "2"]
    for options in (["-subj", f"/CN={name} CA", "-keyout", f"{name}-ca.key", "-out",
                     f"{name}-ca.pem"],
                    ["-subj", "/CN=localhost", "-CA", f"{name}-ca.pem", "-CAkey", f"{name}-ca.key",
                     "-addext", "basicConstraints=CA:FALSE", "-addext",
                     "subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key", "-out",
                     f"{name}.pem"]):
        subprocess.run(request + options, cwd=folder, check=True, capture_output=True)
    for path in (folder / f"{name}-ca.pem", folder / f"{name}.pem"):
        path.chmod(0o644)


@dataclasses.dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class LocalServer:
    """`settings` are {"section.key": value}. `web` is its own copy of the pages."""

    def __init__(self, settings=None, tls=False, prefix=""):
        self.folder = Path(tempfile.mkdtemp(prefix="dcprof-server-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.process = self.munged = None
        self.tls, self.prefix = tls, prefix
        self.config, self.web = self.folder / "dcprof.conf", self.folder / "web"
        self.state = self.folder / "state"
        self.database = self.state / "dcprof.db"

        # A socket that is bound but does not listen keeps the port ours across restarts.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}{prefix}"

        self.settings = {
            "site.url": self.url, "site.munge_socket": self.folder / "munge.sock",
            "site.server_user": SERVER, "site.reporter_user": REPORTER,
            "server.listen": "127.0.0.1", "server.port": self.port,
            "server.database": self.database, "server.web_dir": self.web, "server.settle_s": 0,
            "server.support_group": grp.getgrgid(pwd.getpwnam(SUPPORT).pw_gid).gr_name}
        self._install()
        self.configure(settings or {})

    def _install(self):
        # The users may have no way into the checkout.
        for program in ("dcprof", "dcprof-server"):
            shutil.copy(BIN / program, self.folder)
            (self.folder / program).chmod(0o755)
        self.web.mkdir()
        for path in (BUILD / "web").glob("*.*"):
            shutil.copy(path, self.web)
        self.state.mkdir()
        shutil.chown(self.state, SERVER)
        if self.tls:
            make_certificate(self.folder, "server")
            shutil.chown(self.folder / "server.key", SERVER)
            self.settings |= {"site.ca_file": self.folder / "server-ca.pem",
                              "server.tls_cert_file": self.folder / "server.pem",
                              "server.tls_key_file": self.folder / "server.key"}

    def configure(self, settings):
        """For the next start, and the next command."""
        self.settings |= settings
        self.config.write_text("".join("[{}]\n{} = {}\n".format(*name.split("."), value)
                                       for name, value in self.settings.items()))
        self.config.chmod(0o644)

    def secret(self, name, text):
        """A file that only the server can read."""
        path = self.folder / name
        path.touch(0o600)
        path.write_text(text)
        shutil.chown(path, SERVER)
        return path

    @property
    def log(self):
        return (self.folder / "server.log").read_text(errors="replace")

    def start_munged(self):
        key = self.folder / "munge.key"
        if not key.exists():
            key.touch(0o600)
            key.write_bytes(os.urandom(32))
        self.munged = subprocess.Popen(
            [shutil.which("munged", path="/usr/sbin:/usr/bin"), "--foreground", "--force",
             f"--key-file={key}", f"--socket={self.folder}/munge.sock", "--num-threads=4",
             f"--seed-file={self.folder}/munge.seed", f"--pid-file={self.folder}/munge.pid"],
            stderr=subprocess.DEVNULL)
        wait_until(lambda: subprocess.run(["munge", "-n", "-S", self.folder / "munge.sock"],
                                          capture_output=True).returncode == 0, "munged")

    def stop_munged(self):
        self.munged.kill()
        self.munged.wait()
        self.munged = None

    def start(self, *wrapper):
        if not self.munged:
            self.start_munged()
        with open(self.folder / "server.log", "w") as log:
            self.process = subprocess.Popen(
                [*wrapper, self.folder / "dcprof-server", "--config", self.config], stderr=log,
                cwd="/")
        wait_until(lambda: "listening" in self.log or self.process.poll() is not None, "the server")
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        process, self.process = self.process, None
        process.send_signal(how)
        try:
            assert process.wait(PATIENCE_S) == (0 if how == signal.SIGTERM else -how), self.log
        finally:
            process.kill()

    def restart(self, settings=None, how=signal.SIGTERM):
        self.stop(how)
        self.configure(settings or {})
        self.start()

    def close(self):
        try:
            if self.process:
                self.stop()
        finally:
            if self.munged:
                self.stop_munged()
            self.reservation.close()
            shutil.rmtree(self.folder)

    def admin(self, *arguments):
        """Runs dcprof-server to its end, as root."""
        return subprocess.run([self.folder / "dcprof-server", "--config", self.config, *arguments],
                              capture_output=True, text=True, timeout=PATIENCE_S, cwd="/")

    def edit_database(self, sql):
        """While the server is stopped."""
        with contextlib.closing(sqlite3.connect(self.database)) as database:
            database.executescript(sql)

    def start_cli(self, *arguments, user=ALICE, env=None):
        return subprocess.Popen(
            [self.folder / "dcprof", *map(str, arguments)], cwd=self.folder, text=True,
            env={"DCPROF_CONF": str(self.config), "PATH": "/nonexistent", "TZ": "UTC",
                 **(env or {})},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            **as_user(user))

    def cli(self, *arguments, check=True, **options):
        """Runs dcprof as a user. The result has stdout, stderr and returncode."""
        with self.start_cli(*arguments, **options) as process:
            try:
                output = process.communicate(timeout=PATIENCE_S)
            finally:
                process.kill()
        assert not check or process.returncode == 0, output
        return subprocess.CompletedProcess(arguments, process.returncode, *output)

    def login(self, user=ALICE):
        """A link for a browser."""
        return self.cli("login", user=user).stdout.strip()

    def credential(self, user, method, path, body=b""):
        digest = request_digest(method, path, body)
        made = subprocess.run(["munge", "-S", self.folder / "munge.sock", "-u", SERVER], check=True,
                              input=digest, capture_output=True, cwd="/", **as_user(user))
        return {"Authorization": "MUNGE " + made.stdout.decode().strip()}

    def connect(self):
        if not self.tls:
            return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        context = ssl.create_default_context(cafile=self.folder / "server-ca.pem")
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE_S,
                                           context=context)

    def open(self, method, path, user=None, body=b"", headers=None):
        """Sends a request, and returns its connection."""
        connection = self.connect()
        signature = self.credential(user, method, path, body) if user else {}
        connection.request(method, self.prefix + path, body or None,
                           {**signature, **(headers or {})})
        return connection

    def request(self, *arguments, **options):
        connection = self.open(*arguments, **options)
        try:
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, user=None, **options):
        return self.request("GET", path, user, **options)

    def upload(self, *parts, gather="mpi", status=200):
        response = self.request("POST", "/api/v1/jobs/{id}/steps/{step}".format(**parts[0]["job"]),
                                REPORTER, gzip.compress(batch(*parts, gather=gather)))
        assert response.status == status, response.body
        return response

    def profile(self, job, user=ALICE):
        response = self.get(f"/api/v1/jobs/{job}", user)
        assert response.status == 200, response.body
        return response.json

    def metric(self, name):
        lines = self.get("/metrics").body.decode().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"dcprof_{name} "))

    def settle(self):
        """Waits until the list and the site view know of all that was uploaded."""
        wait_until(lambda: self.metric("pending_merges") == 0, "the merges")


def server_factory():
    made = []

    def make(settings=None, start=True, **options):
        made.append(LocalServer(settings, **options))
        return made[-1].start() if start else made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def make_server():
    """Starts servers, with LocalServer's options, that end with the test."""
    yield from server_factory()


@pytest.fixture(scope="module")
def server():
    for make in server_factory():
        yield make()
