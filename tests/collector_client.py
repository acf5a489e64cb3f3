"""Drives one dcprof-collector through its two protocols, as the plugin and the reporter do."""
import contextlib
import ctypes as c
import gzip
import json
import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

from harness import BIN, PATIENCE_S, wait_until
from local_run import environment

VERSION = 2
STEP_BEGIN, TASK_BEGIN, TASK_END, STEP_END = range(1, 5)
LAYER_NET, LAYER_TIME = 1, 2
ROOM_FOR_FILES = 4096 + 32 * int(os.sysconf("SC_NPROCESSORS_CONF"))


class RunKey(c.Structure):
    _fields_ = [("cluster", c.c_char * 64), ("step", c.c_char * 32), ("run", c.c_char * 48),
                ("uid", c.c_uint32), ("job_id", c.c_uint32)]


class StepBegin(c.Structure):
    _fields_ = [("version", c.c_uint32), ("type", c.c_uint32), ("key", RunKey),
                ("layers", c.c_uint32), ("exact", c.c_uint32), ("interval_us", c.c_int64),
                ("job_facts", c.c_int64 * 18), ("node", c.c_char * 64),
                ("names", c.c_char * 448), ("node_list", c.c_char * 16384)]


class Frame(c.Structure):
    _fields_ = [("version", c.c_uint32), ("type", c.c_uint32), ("key", RunKey),
                ("node", c.c_char * 64), ("node_count", c.c_uint32), ("round", c.c_uint32),
                ("node_list_bytes", c.c_uint32), ("body_bytes", c.c_uint32)]


class Step:
    def __init__(self, collector, job_id, interval_s=3600, layers=LAYER_NET, exact=False,
                 version=VERSION, uid=0):
        """A user's gid is the same number as the uid."""
        self.collector, self.job_id = collector, job_id
        self.identity = {"user": uid, "group": uid, "extra_groups": []} if uid else {}
        self.socket = collector.connect()
        self.refusal = self.ask(bytes(StepBegin(
            version, STEP_BEGIN, RunKey(b"test", b"0", b"run", uid, job_id), layers, exact,
            int(interval_s * 1e6), (c.c_int64 * 18)(uid or -1, *[-1] * 17), b"here")))

    def ask(self, message, fds=()):
        socket.send_fds(self.socket, [message], fds)
        return self.socket.recv(1024)[8:].split(b"\0")[0].decode()

    def add_task(self, *command):
        """Returns a task that runs the command once it has been sent a line."""
        task = subprocess.Popen(["sh", "-c", 'echo; read go; exec "$@"', "sh", *map(str, command)],
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                                env=environment(), **self.identity)
        self.collector.tasks.append(task)
        task.stdout.readline()
        pidfd = os.pidfd_open(task.pid)
        assert self.ask(struct.pack("IIq", VERSION, TASK_BEGIN, 0), [pidfd]) == ""
        os.close(pidfd)
        return task

    def next_part(self, kind):
        return self.collector.next_part(self.job_id, kind)

    def end(self):
        self.socket.send(struct.pack("II", VERSION, STEP_END))
        return self.next_part("final")


def start(task):
    task.stdin.write(b"\n")
    return task


def finish(task):
    task.communicate(timeout=PATIENCE_S)
    assert task.returncode == 0


class Collector:
    """`settings` are those of the [collector] section; `more` is the text of others."""

    def __init__(self, folder, more="", **settings):
        config = folder / "dcprof.conf"
        lines = [more, "[collector]", *(f"{key} = {value}" for key, value in settings.items()), ""]
        config.write_text("\n".join(lines))
        self.tasks, self.parts = [], []
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind("")
        self.listener.listen()
        self.stream, theirs = socket.socketpair()
        self.stream.settimeout(PATIENCE_S)
        self.frames = self.stream.makefile("rb")
        with theirs:
            self.process = subprocess.Popen(
                ["sh", "-c", 'exec "$0" --config "$1" 3<&0 4>&1 </dev/null >&2',
                 BIN / "dcprof-collector", config], stdin=self.listener, stdout=theirs)

    def connect(self):
        client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        client.settimeout(PATIENCE_S)
        client.connect(self.listener.getsockname())
        return client

    def next_part(self, job_id, kind):
        """Reads on to the next such part; None is any job. `parts` keeps all that were read."""
        while True:
            frame = Frame.from_buffer_copy(self.frames.read(c.sizeof(Frame)))
            self.frames.read(frame.node_list_bytes)
            part = json.loads(gzip.decompress(self.frames.read(frame.body_bytes)))
            assert part["part"]["round"] == frame.round
            self.parts.append(part)
            if job_id in (None, frame.key.job_id) and part["part"]["kind"] == kind:
                return part

    def status(self, field):
        with open(f"/proc/{self.process.pid}/status") as lines:
            return next(line.split()[1] for line in lines if line.startswith(f"{field}:"))

    def finish_while_frozen(self, tasks):
        """Their events stay in the ring until all have ended."""
        self.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: self.status("State") == "T")
        for task in tasks:
            finish(start(task))
        self.process.send_signal(signal.SIGCONT)

    def count_links(self):
        descriptors = ""
        for path in Path(f"/proc/{self.process.pid}/fdinfo").iterdir():
            with contextlib.suppress(FileNotFoundError):  # it was closed meanwhile
                descriptors += path.read_text()
        return descriptors.count("link_type:")

    def close(self):
        for process in [*self.tasks, self.process]:
            process.kill()
            process.__exit__(None, None, None)
        for each in (self.frames, self.stream, self.listener):
            each.close()
