"""What is concluded about real programs' files: what went uncounted, and what to change."""
import os
import subprocess

import pytest

from file_profiles import MEBIBYTE, exact_profile, files_in, pick
from local_run import profile_of

PYTHON = "/usr/bin/python3"
MPIRUN = ["mpirun", "-n", 2, "--oversubscribe"]


@pytest.fixture
def judge(findings_under):
    """A profile's findings by ID, however little they cost on this machine."""
    return lambda profile: findings_under(profile, min_lost_percent=0, min_lost_seconds=0)


def python_profile(folder, code):
    return exact_profile(folder, PYTHON, "-c", code)


WAYS = {
    "mapped": "numpy.memmap('data', mode='w+', shape=1 << 20)[:] = 1",
    "aio": "assert libc.syscall(AIO_SETUP, 8, ctypes.byref(ctypes.c_ulong())) == 0",
    "io_uring": "assert libc.syscall(425, 8, ctypes.create_string_buffer(120)) >= 0",
}


@pytest.mark.parametrize("way", WAYS)
def test_uncounted_io_is_named_while_the_hooks_are_away(tmp_path, way):
    """The polls never pause, so the hooks are only ever back for a moment."""
    (config := tmp_path / "dcprof.conf").write_text("[governor]\nburst_s = 0.001\n")
    profile = profile_of(PYTHON, "-c", f"""if True:
        import ctypes, numpy, os, platform
        libc, AIO_SETUP = ctypes.CDLL(None), 206 if platform.machine() == "x86_64" else 0
        for _ in range(300000):
            os.getppid()
        {WAYS[way]}""", layers="io", cwd=tmp_path, env={"DCPROF_CONF": config})
    assert profile["quality"]["syscall_coverage"] < 0.9
    assert profile["quality"]["uncounted_io"] == [way]
    assert any("in no figure" in spot for spot in profile["quality"]["blind_spots"])
    if way == "mapped":
        assert pick(files_in(profile, tmp_path)["data"], "mapped", "mapped_bytes") == [
            "write", MEBIBYTE]


def test_data_read_through_a_mapping_is_named_and_listed_first(tmp_path):
    (tmp_path / "input").write_bytes(bytes(8 * MEBIBYTE))
    profile = python_profile(tmp_path, "import numpy; numpy.memmap('input', mode='r').sum()")
    assert profile["quality"]["uncounted_io"] == ["mapped"]
    assert pick(profile["files"][0], "path", "content", "mapped", "mapped_bytes") == [
        f"{tmp_path}/input", "data", "read", 8 * MEBIBYTE]


def test_libraries_and_shared_memory_are_not_uncounted_data(tmp_path):
    profile = exact_profile(tmp_path, *MPIRUN, PYTHON, "-c", """if True:
        import locale, mmap, mpi4py.MPI, multiprocessing, os
        locale.setlocale(locale.LC_ALL, "C.UTF-8"), multiprocessing.Lock()
        with open(name := f"/dev/shm/own-segment{os.getpid()}", "w+b") as segment:
            segment.truncate(4096), mmap.mmap(segment.fileno(), 0), os.unlink(name)""")
    assert sum(row["mapped"] == "write" for row in profile["files"]) >= 4
    assert profile["quality"]["uncounted_io"] == []


def test_python_imports_are_software_and_raise_no_alarm(tmp_path, judge):
    profile = python_profile(tmp_path, "import pandas; open('result', 'w').write('x')")
    assert profile["files"][0]["path"] == f"{tmp_path}/result"
    assert [row["path"] for row in profile["files"] if row["content"] == "data"] == [
        f"{tmp_path}/result"]
    assert sum(row["file_count"] for row in profile["directories"]) > 1000
    assert set(judge(profile)) == {"no_verdict"}


def test_a_fuse_server_in_the_job_does_not_double_the_bytes(tmp_path):
    for folder in ("store", "view"):
        (tmp_path / folder).mkdir()
    profile = profile_of("sh", "-ec", """bindfs store view; trap "umount view" EXIT
        dd if=/dev/zero of=view/data bs=1000000 count=10 status=none""", layers="io", exact=True,
                         cwd=tmp_path, wrapper=["unshare", "--mount"])
    assert (tmp_path / "store/data").stat().st_size == 10_000_000
    assert profile["totals"]["file_write_bytes"] == 10_000_000
    assert {name: row["write_bytes"] for name, row in files_in(profile, tmp_path).items()} == {
        "view/data": 10_000_000}
    assert any("FUSE" in spot for spot in profile["quality"]["blind_spots"])


def test_waiting_for_a_cpu_is_not_time_on_a_file(tmp_path):
    """Writes to memory never block, so they cannot have taken more than the writer's CPU time."""
    cpu = min(os.sched_getaffinity(0))
    rival = subprocess.Popen(["taskset", "-c", str(cpu), "sh", "-c", "while :; do :; done"])
    try:
        profile = exact_profile(tmp_path, "unshare", "--mount", "sh", "-c", f"""
            mount -t tmpfs none /mnt
            exec taskset -c {cpu} nice -n 5 dd if=/dev/zero of=/mnt/data bs=32M count=4""")
    finally:
        rival.kill()
        rival.wait()
    totals = profile["totals"]
    write, = (row for row in profile["syscalls"] if row["name"] == "write")
    file_s = files_in(profile, "/mnt")["data"]["write_latency_ns"]["sum"] / 1e9
    assert file_s <= 1.2 * (totals["cpu_user_s"] + totals["cpu_system_s"])
    assert file_s <= write["latency_ns"]["sum"] / 1e9 / 2


HDF5_WRITER = """
import h5py, numpy, sys
from mpi4py.MPI import COMM_WORLD as world
with h5py.File("out.h5", "w", driver="mpio", comm=world) as file:
    table, ones = file.create_dataset("t", (4000, 8), "f8"), numpy.ones((4000, 4))
    if sys.argv[1] == "columns":
        table[:, 4 * world.rank:4 * world.rank + 4] = ones
    else:
        table[2000 * world.rank:2000 * world.rank + 2000] = ones.reshape(2000, 8)
"""


def test_ranks_that_own_columns_are_told_to_change_the_layout(tmp_path, judge):
    columns, rows = (exact_profile(tmp_path, *MPIRUN, PYTHON, "-c", HDF5_WRITER, layout,
                                   env={"H5PY_ALWAYS_USE_MPI": 1})
                     for layout in ("columns", "rows"))
    assert files_in(columns, tmp_path)["out.h5"]["strided"] >= 2 * 3999
    found = judge(columns)
    assert "strided writes" in found["small_io"]["message"]
    assert "each rank has one contiguous block" in found["small_io"]["advice"]
    assert "setvbuf" not in found["small_io"]["advice"] and "misaligned_io" not in found
    assert not {"small_io", "misaligned_io", "random_io"} & set(judge(rows))


# name: (code, the only rule that fires, words of its advice)
MISTAKES = {
    "strided reads": ("f = open('in', 'w+b', 0); f.truncate(1 << 20)\n"
                      "for i in range(2000): f.seek(i * 100); f.read(8)",
                      "small_io", "Read the whole range"),
    "two appenders": ("a, b = (open('log', 'ab', 0) for _ in 'ab')\n"
                      "for i in range(2000): a.write(b'x'); b.write(b'y')", "small_io", "setvbuf"),
    "tofile for each row": ("import numpy; f = open('rows', 'wb')\n"
                            "for row in numpy.ones((1500, 3)): row.tofile(f)",
                            "small_io", "Write whole arrays"),
    "tiny chunks": ("import h5py, numpy\nwith h5py.File('c.h5', 'w') as f:\n"
                    " f.create_dataset('a', data=numpy.ones(40000), chunks=(8,))",
                    "small_io", "chunks of about 1 MiB"),
    "a commit for each row": ("import sqlite3; c = sqlite3.connect('t.db')\n"
                              "c.execute('create table t(a)')\n"
                              "for i in range(120): c.execute('insert into t values(1)');"
                              " c.commit()", "fsync_storm", "one transaction"),
    "an open for each row": ("for i in range(1500): open('rows', 'a').write('1,2')",
                             "open_close_storm", "Collect the records"),
    "a file for each row": ("for i in range(1500): open(str(i), 'w').write('1,2')",
                            "file_flood", "a few large files"),
    "polling": ("import os\nfor i in range(2000): os.path.exists('ready')",
                "failed_lookups", "pause between"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_advice_fits_the_mistake(tmp_path, judge, mistake):
    code, rule, advice = MISTAKES[mistake]
    found = judge(python_profile(tmp_path, code))
    assert set(found) - {"io_share"} == {rule}
    assert advice in found[rule]["advice"]


def test_only_starts_in_turn_are_repeated_start_up(tmp_path, judge):
    in_turn, together = (
        exact_profile(tmp_path, "sh", "-c",
                      f"for i in 1 2 3 4 5 6; do {PYTHON} -c 'import numpy' {end} done; wait")
        for end in ";&")
    finding = judge(in_turn)["repeated_startup"]
    run_s = in_turn["job"]["end"] - in_turn["job"]["start"]
    assert finding["evidence"]["count"] == 6
    assert 0.5 <= finding["seconds_lost"] / (run_s * 5 / 6) <= 1
    assert "repeated_startup" not in judge(together)
