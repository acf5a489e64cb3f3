"""Drives one dcprof-collector through its two protocols, as the plugin and the reporter do."""
import contextlib
import ctypes
import gzip
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

from harness import BIN, PATIENCE_S, wait_until
from internals import c_struct, constant, constants
from local_run import environment

PROTOCOLS = "lib/wire/part_frame.h"  # which includes the plugin's messages
VERSION, STEP_BEGIN, TASK_BEGIN, STEP_END, LAYER_NET, LAYER_TIME, IO_AND_SYSCALLS = constants(
    PROTOCOLS, "STEP_PROTOCOL_VERSION", "STEP_BEGIN", "TASK_BEGIN", "STEP_END", "LAYER_NET",
    "LAYER_TIME", "LAYER_IO | LAYER_SYSCALLS")
Header, RunKey, StepBegin, TaskBegin, Reply, Frame = (c_struct(PROTOCOLS, name) for name in (
    "step_header", "run_key", "step_begin", "task_begin", "step_reply", "part_frame"))
CPUS = os.sysconf("SC_NPROCESSORS_CONF")
ROOM_FOR_FILES = constant("daemon/collector/syscall_hooks/hooks.c",
                          f"FILE_USES_BASE + FILE_USES_PER_CPU * {CPUS}")


def header(kind, version=VERSION):
    return Header(version=version, type=kind)


class Step:
    def __init__(self, collector, job_id, interval_s=3600, layers=LAYER_NET, exact=False,
                 version=VERSION, uid=0):
        """A user's gid is the same number as the uid."""
        self.collector, self.job_id = collector, job_id
        self.identity = {"user": uid, "group": uid, "extra_groups": []} if uid else {}
        self.socket = collector.connect()
        unknown = {name: -1 for name, kind in StepBegin._fields_ if kind is ctypes.c_int64}
        self.refusal = self.ask(StepBegin(
            header=header(STEP_BEGIN, version), layers=layers, exact=exact, node=b"here",
            key=RunKey(cluster=b"test", step=b"0", run=b"run", uid=uid, job_id=job_id),
            **{**unknown, "interval_us": int(interval_s * 1e6), "gid": uid or -1}))

    def ask(self, message, fds=()):
        """Returns why the collector refuses, or an empty string."""
        reply = Reply()
        socket.send_fds(self.socket, [message], fds)
        self.socket.recv_into(reply)
        return reply.refusal.decode()

    def add_task(self, *command):
        """Returns a task that runs the command once it has been sent a line."""
        task = subprocess.Popen(["sh", "-c", 'echo; read go; exec "$@"', "sh", *map(str, command)],
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                                env=environment(), **self.identity)
        self.collector.tasks.append(task)
        task.stdout.readline()
        pidfd = os.pidfd_open(task.pid)
        assert self.ask(TaskBegin(header=header(TASK_BEGIN), rank=0), [pidfd]) == ""
        os.close(pidfd)
        return task

    def next_part(self, kind):
        return self.collector.next_part(self.job_id, kind)

    def end(self):
        self.socket.send(header(STEP_END))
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
            frame = Frame.from_buffer_copy(self.frames.read(ctypes.sizeof(Frame)))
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
