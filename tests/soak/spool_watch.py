"""Hears from the kernel of every final part that enters a spool, however briefly it stays."""
import collections
import contextlib
import ctypes
import os
import struct

IN_MOVED_TO, IN_Q_OVERFLOW = 0x80, 0x4000
EVENT = struct.Struct("iIII")
libc = ctypes.CDLL(None, use_errno=True)


class SpoolWatch:
    def __init__(self, cluster, nodes):
        self.fd = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self.nodes, self.seen = {}, set()
        for node in nodes:
            folder = cluster.state / "nodes" / node / "spool/dcprof"
            folder.mkdir(0o700, exist_ok=True)
            watch = libc.inotify_add_watch(self.fd, bytes(folder), IN_MOVED_TO)
            assert watch >= 0, f"cannot watch {folder}: {os.strerror(ctypes.get_errno())}"
            self.nodes[watch] = node

    def _events(self):
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self.fd, 1 << 16):
                while data:
                    watch, mask, _, length = EVENT.unpack_from(data)
                    assert not mask & IN_Q_OVERFLOW, "the kernel dropped news of the spools"
                    yield watch, data[EVENT.size:EVENT.size + length].rstrip(b"\0").decode()
                    data = data[EVENT.size + length:]

    def finals(self):
        """{(job ID, node): the number of its steps whose final part has been spooled so far}"""
        self.seen |= {(self.nodes[watch], name) for watch, name in self._events()
                      if name.endswith("-final.part")}
        return collections.Counter((int(name.split("-")[0]), node) for node, name in self.seen)
