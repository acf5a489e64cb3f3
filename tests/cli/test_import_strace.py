"""The real strace, with each mix of flags, on a program whose bytes are known."""
import subprocess

import pytest

from harness import ROOT, WORKLOADS
from imported import load

FIXTURES = ROOT / "tests" / "fixtures" / "import" / "strace"
ODD_NAME = 'sub/café, "a" <b>) = 3'
# What tests/workloads/descriptors.c reads and writes.
MAIN_THREAD = {"pattern.dat": (9192, 8342), "copy.dat": (0, 1000), ODD_NAME: (0, 77),
               "parent.dat": (0, 40), "inherited.dat": (0, 5), "threads.dat": (0, 0)}
ALL_TASKS = {**MAIN_THREAD, "inherited.dat": (0, 305), "child.dat": (0, 11),
             "threads.dat": (0, 3000)}


def record(folder, flags, to_stderr=False):
    logs = folder / "logs"
    logs.mkdir(exist_ok=True)
    output = [] if to_stderr else ["-o", logs / "trace"]
    result = subprocess.run(["strace", *flags.split(), *output, WORKLOADS / "descriptors"],
                            cwd=folder, stderr=subprocess.PIPE)
    assert result.returncode == 3, result.stderr
    if to_stderr:
        (logs / "trace").write_bytes(result.stderr)
    return logs


def bytes_by_file(profile, folder):
    return {name: (row["read_bytes"], row["write_bytes"]) for row in profile["files"]
            if (name := row["path"].removeprefix(f"{folder}/")) in ALL_TASKS}


@pytest.mark.parametrize("to_stderr", [False, True], ids=["o", "stderr"])
@pytest.mark.parametrize("flags", [
    "", "-t", "-r -T", "-f", "-f -q -tt", "-f -qq -ttt -T", "-f -r -y", "-f -t -r -yy -x",
    "-f -xx -y -s 200", "-f -v -i -n -Y", "-f --timestamps=unix,ns --syscall-times=ns",
    "-f --timestamps=unix,s -X verbose", "-f -X raw", "-f -C -e write=all",
    "-f -k -e %desc,%process",
])
def test_any_flags_give_each_file_its_bytes(dcprof, tmp_path, flags, to_stderr):
    profile = load(dcprof, record(tmp_path, flags, to_stderr))
    follows = "-f" in flags.split()
    assert bytes_by_file(profile, tmp_path) == (ALL_TASKS if follows else MAIN_THREAD)
    assert profile["totals"]["process_count"] == (2 if follows else 1)
    assert any("strace -f" in text for text in profile["quality"]["blind_spots"]) != follows
    assert profile["job"]["exit_code"] == 3
    assert profile["quality"]["skipped_lines"] == 0


@pytest.mark.parametrize("flags", ["-ff -ttt -T", "-ff -tt", "-ff -y", "-ff -t -r -y", "-ff -r -y"])
def test_a_log_for_each_task(dcprof, tmp_path, flags):
    logs = sorted(record(tmp_path, flags).iterdir(), reverse=True)
    profile = load(dcprof, *logs)
    assert len(logs) == 5
    assert bytes_by_file(profile, tmp_path) == ALL_TASKS
    parent, child = sorted(profile["processes"], key=lambda row: row["parent_pid"] is not None)
    assert child["parent_pid"] == parent["pid"]
    assert {f".{parent['pid']}", f".{child['pid']}"} < {log.suffix for log in logs}


def test_unordered_thread_logs_are_declared(dcprof, tmp_path):
    profile = load(dcprof, record(tmp_path, "-ff"))
    assert bytes_by_file(profile, tmp_path)["inherited.dat"] == (0, 305)
    assert any("cannot be put in order" in text for text in profile["quality"]["blind_spots"])


def test_counts_agree_with_straces_own_summary(dcprof, tmp_path):
    log = record(tmp_path, "-f -C -U name,calls,errors") / "trace"
    table = log.read_text().split("\n-----")[-2].splitlines()[1:]
    expected = {name: (int(calls), int(*errors or [0]))
                for name, calls, *errors in map(str.split, table)}
    assert {row["name"]: (row["count"], row["errors"])
            for row in load(dcprof, log)["syscalls"]} == expected


def test_patterns_lookups_and_tcp(dcprof):
    profile = load(dcprof, FIXTURES / "f-ttt-T-y.strace")
    [pattern] = [row for row in profile["files"] if row["path"].endswith("/pattern.dat")]
    expected = {"writes": 4, "reads": 3, "consecutive": 4, "sequential": 5, "random": 2,
                "misaligned": 2, "seeks": 1, "backward_seeks": 1, "syncs": 1, "opens": 1,
                "closes": 1, "reread_bytes": 4096, "size_bytes": 20100}
    assert {name: pattern[name] for name in expected} == expected
    assert [(row["error"], row["count"]) for row in profile["failed_lookups"]
            if row["path"].endswith("/missing")] == [("ENOENT", 3)]
    assert ("write", "EBADF", 1) in [(row["name"], row["error"], row["count"])
                                     for row in profile["errnos"]]
    totals = profile["totals"]
    assert [totals[name] for name in ("tcp_tx_bytes", "tcp_rx_bytes", "connects", "accepts",
                                      "retransmits")] == [700, 700, 1, 1, None]
    [written] = [row for row in profile["series"] if row["metric"] == "file_write_bytes"]
    assert sum(written["slots"]["values"]) == totals["file_write_bytes"] == sum(
        written for _, written in ALL_TASKS.values())


def test_findings_work_on_an_import(dcprof):
    log = '1700000000.0 open("/data/out", O_WRONLY) = 3 <0.000010>\n' + "".join(
        f'{1700000000 + i / 1000:.6f} write(3, "x"..., 96) = 96 <0.000900>\n' for i in range(5000))
    assert any("/data/out" in finding["message"] and "small" in finding["message"]
               for finding in load(dcprof, "-", input=log)["findings"])


def test_what_the_log_does_not_say_is_null(dcprof, tmp_path):
    profile = load(dcprof, record(tmp_path, "-t -e trace=openat"))
    [row] = [row for row in profile["files"] if row["path"] == "copy.dat"]
    assert (row["opens"], row["write_bytes"], row["metadata_ns"]) == (1, None, None)
    for name in "write_bytes", "syscall_latency_ns", "tcp_tx_bytes", "cpu_user_s":
        assert profile["totals"][name] is None


def rank_log(size):
    return (f'openat(AT_FDCWD, "/data/shared", O_WRONLY) = 3 <0.000010>\n'
            f'write(3, "x"..., {size}) = {size} <0.{size:06}>\n')


@pytest.mark.parametrize("names, options", [
    (["app.0", "app.1", "app.2"], []),
    (["rank0.log", "rank-1.log", "out_rank_2"], []),
    (["out.4711", "out.4712", "out.5000"], ["--rank", "auto"]),
    (["frank2/app.0", "frank2/app.1", "frank2/app.2"], []),
    (["rank2/app.0", "rank2/app.1", "rank2/app.2"], []),
    (["rank0/crank90", "rank1/crank90", "rank2/crank90"], []),
    (["a", "b", "c"], ["--rank", "auto"]),
])
def test_a_log_for_each_rank(dcprof, tmp_path, names, options):
    for rank, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(rank_log(100 * (rank + 1)))
    profile = load(dcprof, *options, *names, cwd=tmp_path)
    assert [(row["rank"], row["write_bytes"]) for row in profile["ranks"]] == [
        (0, 100), (1, 200), (2, 300)]
    assert profile["job"]["task_count"] == 3
    [shared] = profile["files"]
    assert (shared["rank_count"], shared["slowest_rank"]["rank"]) == (3, 2)


def test_numbers_that_override_a_folders_rank_are_declared(dcprof, tmp_path):
    (tmp_path / "rank2").mkdir()
    for name in "app.0", "app.1":
        (tmp_path / "rank2" / name).write_text(rank_log(100))
    assert "--rank overrides" in dcprof("import", "rank2", cwd=tmp_path).stderr
    assert [row["rank"] for row in load(dcprof, "--rank=2", "rank2", cwd=tmp_path)["ranks"]] == [2]


def test_ranks_from_the_environment(dcprof, tmp_path):
    script = "for r in 0 1; do PMI_RANK=$r dd if=/dev/zero of=out$r bs=10$r count=1; done"
    subprocess.run(["strace", "-f", "-v", "-o", "log", "sh", "-c", script], cwd=tmp_path,
                   check=True)
    assert [(row["rank"], row["comm"], row["file_write_bytes"])
            for row in load(dcprof, tmp_path / "log")["ranks"]] == [(0, "dd", 100), (1, "dd", 101)]


OPEN = 'open("a", O_RDWR) = 3\n'


@pytest.mark.parametrize("log, written, skipped", [
    # A close that returns after another thread has been given the same number.
    ('1 clone(flags=CLONE_FILES|CLONE_THREAD) = 2\n1 open("old", O_RDWR) = 3\n'
     '1 close(3 <unfinished ...>\n2 open("a", O_RDWR) = 3\n1 <... close resumed>) = 0\n'
     '2 write(3, "x", 5) = 5\n', {"a": 5}, 0),
    # Two forks at once, whose children speak before either returns.
    ('1 fork() = 2\n1 open("a", O_RDWR) = 3\n2 open("b", O_RDWR) = 3\n1 fork( <unfinished ...>\n'
     '2 fork( <unfinished ...>\n20 getppid() = 2\n10 getppid() = 1\n2 <... fork resumed>) = 20\n'
     '1 <... fork resumed>) = 10\n10 write(3, "x", 1) = 1\n20 write(3, "x", 2) = 2\n',
     {"a": 1, "b": 2}, 0),
    # On stderr: a child that strace reaches after its sibling, and one that outlives its parent.
    (OPEN + 'fork() = 2\nfork() = 3\n[pid 3] getppid() = 1\n[pid 1] close(3) = 0\n'
     '[pid 2] write(3, "x", 6) = 6\n', {"a": 6}, 0),
    (OPEN + 'fork() = 2\nexit_group(0) = ?\n+++ exited with 0 +++\nstrace: Process 2 attached\n'
     'write(3, "x", 8) = 8\n', {"a": 8}, 0),
    # One name in two directories.
    ('chdir("/x") = 0\n' + OPEN + 'write(3, "x", 1) = 1\nchdir("../y") = 0\n' + OPEN +
     'write(3, "x", 2) = 2\n', {"/x/a": 1, "/x/../y/a": 2}, 0),
    (OPEN + 'write(3, "x"..., 4000) = 40', {}, 1),
    (OPEN + 'write(3, "x"..., 4000) = 4000', {"a": 4000}, 0),
    (OPEN + 'write(3, "x) = 4', {}, 1),
    (OPEN + 'write(3, "x", 9) = 9\n42\nf(3) = 4\n', {"a": 9}, 2),
    (OPEN + 'write(3, "x", 9) = ? ERESTARTSYS (To be restarted)\nwrite(3, "x", 9) = 9\n',
     {"a": 9}, 0),
], ids=["close", "forks", "late", "orphan", "chdir", "cut", "whole", "cut-in-data", "output",
        "restart"])
def test_traps(dcprof, log, written, skipped):
    profile = load(dcprof, "-", input=log)
    assert {row["path"]: row["write_bytes"] for row in profile["files"]
            if row["write_bytes"]} == written
    assert profile["quality"]["skipped_lines"] == skipped


def test_a_call_is_timed_across_midnight(dcprof):
    log = f'23:59:59.000000 {OPEN}23:59:59.750000 write(3, "x", 1000) = 1000\n' \
          '00:00:00.250000 close(3) = 0\n'
    assert load(dcprof, "-", input=log)["files"][0]["write_bytes_per_s"] == 2000


def test_totals_stay_exact_beyond_the_tables(dcprof):
    log = "".join(f'open("d/{i % 6000}", O_RDWR) = 3\nwrite(3, "x", 7) = 7\n' for i in range(12000))
    profile = load(dcprof, "-", input=log)
    assert sum(row["write_bytes"] for row in profile["files"]) == 84000
    assert [(row["path"], row["file_count"]) for row in profile["directories"]] == [("d", 6000)]
    assert all(row.get("other") or row.get("lower_bound") or row["write_bytes"] == 14
               for row in profile["files"])


WAITING_OPEN = '1 open("p", O_RDONLY) = 4 <2.000000>'


@pytest.mark.parametrize("calls, file_calls", [
    (['1 mknodat(AT_FDCWD, "p", S_IFIFO|0666) = 0 <0.000100>', WAITING_OPEN,
      '1 read(4, "x", 1) = 1 <2.000000>'], 1),
    ([WAITING_OPEN, '1 fork() = 2 <0.000100>', '1 +++ exited with 0 +++',
      '2 fstat(4, {st_mode=S_IFIFO|0644, st_size=0, ...}) = 0 <0.000100>'], 1),
    (['1 flock(3, LOCK_EX) = 0 <2.000000>'], 2),
    (['1 fcntl(3, F_SETLKW, {l_type=F_WRLCK}) = -1 EINTR (Interrupted) <2.000000>'], 2),
], ids=["mknod", "stat", "flock", "fcntl"])
def test_waiting_for_another_process_is_not_file_time(dcprof, calls, file_calls):
    lines = ['1 open("a", O_RDWR) = 3 <0.000010>', *calls]
    log = "".join(line.replace(" ", f" {1700000000 + 3 * i}.000000 ", 1) + "\n"
                  for i, line in enumerate(lines))
    profile = load(dcprof, "--rank=0", "--node=n1", "-", input=log)
    for rows in [profile["totals"]], profile["processes"], profile["ranks"], profile["nodes"]:
        assert sum(row["file_time_ns"] for row in rows) == 10000
        assert sum(row["file_calls"] for row in rows) == file_calls
    assert [sum(row["slots"]["values"]) for row in profile["series"]
            if row["metric"] == "file_time_ns"] == [10000]
    assert [(row["path"], row["metadata_ns"]) for row in profile["files"]] == [("a", 10000)]


def test_a_file_can_take_a_fifos_name(dcprof):
    log = ('mknod("a", S_IFIFO|0666) = 0\nunlink("a") = 0\n'
           'open("a", O_WRONLY|O_CREAT, 0666) = 3\nwrite(3, "x", 9) = 9\n')
    assert load(dcprof, "-", input=log)["totals"]["file_write_bytes"] == 9


@pytest.mark.parametrize("before", ["", "dup(1) = 10\ndup2(10, 1) = 1\n"], ids=["plain", "copied"])
@pytest.mark.parametrize("size, declared", [(65536, False), (65537, True)])
def test_much_data_on_an_unnamed_stdout_is_declared(dcprof, before, size, declared):
    profile = load(dcprof, "-", input=f'{before}write(1, "x"..., {size}) = {size}\n')
    assert any("strace -y" in text for text in profile["quality"]["blind_spots"] or []) == declared
