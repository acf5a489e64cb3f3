"""Each form of strace's output is read or named; a file keeps one row; memory follows the log."""
import random
import resource
import subprocess

import pytest

from harness import ROOT
from imported import load

PYTHON = ["/usr/bin/python3", "-I", "-S", "-c"]


def record(folder, flags, program):
    """The log is beside the folder in which the program runs."""
    (folder / "run").mkdir()
    subprocess.run(["strace", *flags.split(), "-o", folder / "log", *PYTHON, program],
                   cwd=folder / "run", check=True)
    return folder / "log"


def notes(profile):
    return " ".join(profile["quality"]["blind_spots"])


TRAFFIC = """
import _socket as s, _thread, os
out = os.open("out", os.O_WRONLY | os.O_CREAT)
listener, client = s.socket(), s.socket()
listener.bind(("127.0.0.1", 0))
listener.listen()
open("port", "w").write(str(listener.getsockname()[1]))
client.connect(listener.getsockname())
server = s.socket(fileno=listener._accept()[0])
client.send(b"MSG_PEEK" * 100)
server.recv(800, s.MSG_PEEK)
server.recv(800, s.MSG_WAITALL)
done = _thread.allocate_lock()
done.acquire()
_thread.start_new_thread(lambda: (os.write(out, b"x" * 30), done.release()), ())
done.acquire()
os.waitpid(os.posix_spawn("/bin/echo", ["echo", "abc"], {},
                          file_actions=[(os.POSIX_SPAWN_DUP2, out, 1)]), 0)
os.mkfifo("fifo")
os.write(os.open("fifo", os.O_RDWR), b"x" * 7)
"""


@pytest.mark.parametrize("flags", [
    "-X raw", "-X verbose", "-X raw -xx -y", "-yy -Y -n -i", "-e read=all -e write=all -C",
    "-e raw=read,write", "--decode-pids=all -r", "-s 0 -e abbrev=none", "-z", "-z -ttt -T -y",
])
def test_a_form_that_holds_everything_gives_everything(dcprof, tmp_path, flags):
    profile = load(dcprof, record(tmp_path, f"-f {flags}", TRAFFIC))
    port = (tmp_path / "run/port").read_text()
    assert {row["path"].rpartition("/")[2]: row["write_bytes"] for row in profile["files"]
            if row["write_bytes"]} == {"out": 34, "port": len(port)}
    totals = profile["totals"]
    assert (totals["tcp_tx_bytes"], totals["tcp_rx_bytes"], totals["process_count"]) == (
        800, 800, 2)
    if "-yy" not in flags:  # which names both ends, so that they pair up
        assert (f"127.0.0.1:{port}", 800) in [(row["remote"], row["tx_bytes"])
                                              for row in profile["endpoints"]]
    assert (profile["quality"]["skipped_lines"], profile["quality"]["skipped_calls"]) == (0, 0)
    assert ("strace -z" in notes(profile)) == ("-z" in flags)
    assert "only some" not in notes(profile) and "Reads and writes" not in notes(profile)


@pytest.mark.parametrize("flags, words", [
    ("-Z", "as under strace -Z"),
    ("-e trace=read,openat", "only some of the program's calls"),
    ("-e trace=write", "2 on descriptors whose opening is not in the log"),
    ("-y -e trace=sendto", "1 on sockets of unknown kind"),
    ("-e verbose=none", "in place of a structure"),
])
def test_a_form_that_leaves_something_out_is_named(dcprof, tmp_path, flags, words):
    assert words in notes(load(dcprof, record(tmp_path, flags, TRAFFIC)))


def test_paths_shown_as_addresses_are_counted(dcprof, tmp_path):
    log = record(tmp_path, "-e raw=openat", "pass")
    profile = load(dcprof, log)
    opens = log.read_text().count("openat(0x")
    assert profile["quality"]["skipped_calls"] == opens > 0
    assert f"{opens} with an address in place of a path" in notes(profile)


def test_a_summary_alone_is_refused_by_name(dcprof, tmp_path):
    result = dcprof("import", record(tmp_path, "-c -U name,calls", "pass"), check=False)
    assert result.returncode == 1 and "strace -c" in result.stderr


MESSAGES = """
import ctypes as c, socket
listener = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(listener.getsockname())
server, _ = listener.accept()
data = c.create_string_buffer(b"msg_len=9}, " * 10)
piece = (c.c_size_t * 2)(c.addressof(data), 100)
messages = (c.c_size_t * 320)(*[0, 0, c.addressof(piece), 1, 0, 0, 0, 0] * 40)
assert c.CDLL(None).sendmmsg(client.fileno(), messages, 40, 0) == 40
assert c.CDLL(None).recvmmsg(server.fileno(), messages, 3, socket.MSG_WAITALL, None) == 3
"""


@pytest.mark.parametrize("flags, sent, skipped", [("-s 40", 4000, 0), ("", 3200, 1)])
def test_batches_of_messages(dcprof, tmp_path, flags, sent, skipped):
    profile = load(dcprof, record(tmp_path, flags, MESSAGES))
    assert (profile["totals"]["tcp_tx_bytes"], profile["totals"]["tcp_rx_bytes"],
            profile["quality"]["skipped_calls"]) == (sent, 300, skipped)


OPEN = 'openat(AT_FDCWD, "/data/out", O_RDWR) = 3\n'


@pytest.mark.parametrize("log, ways", [
    (OPEN + "mmap(NULL, 4096, PROT_READ|PROT_WRITE, MAP_SHARED, 3, 0) = 0x7f00\n", ["mapped"]),
    ("mmap(NULL, 4096, 0x3, 0x1, 7, 0) = 0x7f00\n", ["mapped"]),
    ("mmap(NULL, 4096, PROT_READ|PROT_WRITE, MAP_SHARED|MAP_ANONYMOUS, 0, 0) = 0x7f00\n", []),
    ("io_uring_enter(4, 1, 1, IORING_ENTER_GETEVENTS, NULL, 8) = 1\n", ["io_uring"]),
    ("io_uring_setup(8, {flags=IORING_SETUP_SQPOLL}) = 4\n"
     "mmap(NULL, 4096, PROT_READ|PROT_WRITE, MAP_SHARED, 4, 0) = 0x7f00\n", ["io_uring"]),
    ("io_submit(0x7f00, 1, [{aio_fildes=3, aio_nbytes=4096}]) = 1\n", ["aio"]),
])
def test_bytes_that_no_call_shows_are_declared(dcprof, log, ways):
    assert load(dcprof, "-", input=log)["quality"]["uncounted_io"] == ways


def test_the_order_and_the_split_lines_of_z(dcprof):
    log = ('1 execve("/bin/x", [], NULL) = 0\n1 set_tid_address(0x7f00) = 1\n'
           f'1 {OPEN}2 write(3, "x", 1) = 1\n2 open("/data/more", O_RDWR) = 4\n'
           '1 clone3({flags=CLONE_FILES|CLONE_THREAD}, 88) = 2\n'
           f'1 write(4, "x"..., 20 <unfinished ...>\n{")":40}= 20\n')
    profile = load(dcprof, "-", input=log)
    assert {row["path"]: row["write_bytes"] for row in profile["files"]} == {
        "/data/out": 1, "/data/more": 20}
    assert [(row["pid"], row["file_write_bytes"]) for row in profile["processes"]] == [(1, 21)]


def test_a_write_that_never_returned_is_named(dcprof):
    log = OPEN + 'write(3, "x"..., 4096) = ?\n+++ killed by SIGKILL +++\n'
    assert "1 cut off by a kill" in notes(load(dcprof, "-", input=log))


@pytest.mark.parametrize("name", ["strace/f-ttt-T-y.strace", "bcc/tcplife-libbpf-T-w.txt"])
def test_colours_and_no_break_spaces_change_nothing(dcprof, name):
    log = (ROOT / "tests/fixtures/import" / name).read_text()
    pasted = "".join(f"\033[01;32m\033[K{line}\033[m\n" for line in log.splitlines())
    assert load(dcprof, "-", input=pasted.replace(" ", "\xa0")) == load(dcprof, "-", input=log)


NAMES = """
import os
def make(name, size):
    fd = os.open(name, os.O_WRONLY | os.O_CREAT)
    os.write(fd, b"x" * size)
    return fd
os.close(make("state.tmp", 4096)); os.rename("state.tmp", "state.dat")
os.close(make("junk.dat", 100)); os.unlink("junk.dat")
fd = make("gone", 1); os.unlink("gone"); os.write(fd, b"xx")
fd = make("log", 10); os.rename("log", "log.1"); os.rename("log.1", "log.2"); os.write(fd, b"x")
fd = make("old", 20); make("new", 30); os.rename("new", "old"); os.write(fd, b"x")
os.mkdir("a"); fd = make("a/kept", 40); os.rename("a", "b"); os.write(fd, b"x")
os.close(make("again", 50)); os.unlink("again"); os.close(make("again", 1))
"""
FINAL_STATES = {"state.tmp": (4096, "state.dat"), "junk.dat": (100, True), "gone": (3, True),
                "log": (11, "log.1"), "old": (21, None), "new": (30, "old"), "a/kept": (41, None),
                "again": (51, None), "a": (0, "b"), "log.1": (0, "log.2")}


def final_states(profile, folder):
    def short(path):
        return path and path.removeprefix(f"{folder}/")
    return {short(row["path"]): (row["write_bytes"], short(row["renamed_to"]) or row["deleted"])
            for row in profile["files"] if not short(row["path"]).startswith("/")}


@pytest.mark.parametrize("flags", ["", "-y", "-yy -xx"])
def test_a_file_keeps_its_row_whatever_becomes_of_its_name(dcprof, tmp_path, flags):
    profile = load(dcprof, record(tmp_path, flags, NAMES))
    assert final_states(profile, tmp_path / "run") == FINAL_STATES


def test_so_it_does_where_strace_does_not_label_the_working_directory(dcprof, tmp_path):
    log = record(tmp_path, "-y", NAMES).read_text().replace(f"FDCWD<{tmp_path}/run>", "FDCWD")
    assert final_states(load(dcprof, "-", input=log), tmp_path / "run") == FINAL_STATES


def test_and_whichever_way_leads_to_it(dcprof, tmp_path):
    profile = load(dcprof, record(tmp_path, "-y", """
import os
os.mkdir("real"); os.symlink("real", "link")
open("link/one", "w").write("x"); os.unlink("link/one")
open("two", "w").write("xx"); os.chdir("real"); os.rename("../two", "three")
"""))
    assert final_states(profile, tmp_path / "run") == {
        "real": (0, None), "real/one": (1, True), "two": (2, "real/three")}


def test_descriptor_tables_agree_with_a_model(dcprof):
    chance, tables, lines, expected = random.Random(1), {1: {}}, [], {}
    numbers = [*range(3, 20), 63, 64, 65, 511, 512, 5000, 2**31 - 1]
    for step in range(2, 20000):
        pid, number, other = chance.choice(list(tables)), *chance.choices(numbers, k=2)
        table, on_exec = tables[pid], chance.random() < 0.5
        call = chance.choices(["open", "write", "dup", "close", "range", "exec", "fork"],
                              [40, 40, 5, 5, 2, 2, 0.3])[0]
        if call == "open":
            table[number] = (f"f{step % 200}", on_exec)
            text = f'open("f{step % 200}", O_RDWR{"|O_CLOEXEC" * on_exec}) = {number}'
        elif call == "write":
            if number in table:
                expected[table[number][0]] = expected.get(table[number][0], 0) + step
            text = f'write({number}, "", {step}) = {step}'
        elif call == "dup" and number in table:
            table[other] = (table[number][0], False)
            text = f"dup2({number}, {other}) = {other}"
        elif call == "range":
            tables[pid] = {key: (name, closes or number <= key <= other)
                           for key, (name, closes) in table.items()
                           if on_exec or not number <= key <= other}
            text = f"close_range({number}, {other}, {'CLOSE_RANGE_CLOEXEC' if on_exec else 0}) = 0"
        elif call == "exec":
            tables[pid] = {key: value for key, value in table.items() if not value[1]}
            text = 'execve("/bin/x", [], NULL) = 0'
        elif call == "fork":
            tables[step] = dict(table)
            text = f"fork() = {step}"
        else:
            table.pop(number, None)
            text = f"close({number}) = 0"
        lines.append(f"{pid} {text}\n")
    assert {row["path"]: row["write_bytes"] for row in load(dcprof, "-", input="".join(lines))[
        "files"] if row["write_bytes"]} == expected


COUNT = 10000
MANY_OPEN = "".join(f'1 open("/d/f{i}", O_RDONLY{"|O_CLOEXEC" * (i % 2)}) = {i + 3}\n'
                    for i in range(COUNT))


def children(*calls):
    return "".join(f"1 fork() = {pid}\n" + "".join(f"{pid} {call}\n" for call in calls)
                   + f'{pid} read(3, "x", 1) = 1\n' for pid in range(2, COUNT + 2))


LARGE_LOGS = {
    "forks": lambda: MANY_OPEN + children(),
    "closes": lambda: MANY_OPEN + children("close(4) = 0"),
    "execs": lambda: MANY_OPEN + children('execve("/bin/x", [], NULL) = 0'),
    "ranges": lambda: MANY_OPEN + children("close_range(9, 9000, CLOSE_RANGE_CLOEXEC) = 0"),
    "deep": lambda: '1 open("/d", O_RDONLY) = 3\n' + (
        f'1 openat(3, "{"d" * 100}", O_RDONLY) = 3\n1 read(3, "x", 1) = 1\n' * COUNT),
    "long": lambda: f'1 open("/{"d" * 2**20}", O_RDONLY) = 3\n' + "".join(
        f'1 openat(3, "{i}", O_RDONLY) = 4\n1 read(4, "x", 1) = 1\n' for i in range(COUNT)),
}


@pytest.mark.parametrize("shape", LARGE_LOGS)
def test_memory_follows_the_size_of_the_log(dcprof, shape):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (128 << 20, 128 << 20))

    profile = load(dcprof, "-", input=LARGE_LOGS[shape](), preexec_fn=limit_memory)
    assert profile["totals"]["file_read_bytes"] == COUNT
