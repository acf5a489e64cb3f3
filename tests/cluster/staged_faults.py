"""Faults of a machine, staged within one node of a sandbox for the length of a `with` block."""
import contextlib

from gather_support import as_root

# A FUSE server that never answers. Its end, however it comes, fails every call that waits.
SILENT_SERVER = """
import ctypes, os, sys
folder, device = sys.argv[1].encode(), os.open("/dev/fuse", os.O_RDWR)
libc = ctypes.CDLL(None)
os.makedirs(folder, exist_ok=True)
options = f"fd={device},rootmode=40755,user_id=0,group_id=0,allow_other"
assert libc.mount(b"hung", folder, b"fuse", 0, options.encode()) == 0
print("staged", flush=True)
sys.stdin.read()
os.close(device)
assert libc.umount2(folder, 2) == 0  # MNT_DETACH
"""

# The parent of a traced process hears neither that it stands still nor, for now, that it has died.
SILENT_TRACER = """
import ctypes, sys
libc = ctypes.CDLL(None)
for request in 0x4206, 0x4207:  # PTRACE_SEIZE, PTRACE_INTERRUPT
    assert libc.ptrace(request, int(sys.argv[1]), None, None) == 0
print("staged", flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def staged_by(cluster, node, program, argument):
    helper = cluster.start("python3", "-c", program, argument, user="root", node=node)
    try:
        assert helper.process.stdout.readline() == "staged\n"
        yield argument
    finally:
        helper.wait()


def hung_mount(cluster, node):
    """Gives the folder."""
    return staged_by(cluster, node, SILENT_SERVER, "/tmp/hung")


def hung_process(cluster, program, node):
    [pid] = cluster.pids(program, node)
    return staged_by(cluster, node, SILENT_TRACER, pid)


@contextlib.contextmanager
def diskless(cluster, node):
    """Only tmpfs, slurmd's own folder and the shared work/ stay writable.

    With `bind`, a remount changes this node's view alone, and not the file system."""
    as_root(cluster, node, """
        mount -o remount,bind,ro /
        mount --bind /var/spool/slurmd /var/spool/slurmd
        mount -o remount,bind,ro /var/spool
        mount --bind -o ro /var/log /var/log
        for folder in /var/lib /var/log /var/spool; do test ! -w $folder; done""")
    try:
        yield
    finally:
        as_root(cluster, node, """
            umount --lazy /var/log /var/spool/slurmd
            mount -o remount,bind,rw /var/spool
            mount -o remount,bind,rw /""")
