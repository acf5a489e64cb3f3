"""What the io and syscalls layers make of patterns, names and floods of files."""
import csv
import io
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from collector_client import IO_AND_SYSCALLS, ROOM_FOR_FILES, Collector, Step, finish, start
from file_profiles import MEBIBYTE, exact_profile, files_in, pick
from harness import BIN
from internals import part_limit
from local_run import NOBODY, environment

PATTERN = ("consecutive", "sequential", "random")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def profile(folder):
    return exact_profile(folder, "file_calls_static")


@pytest.fixture(scope="module")
def files(profile, folder):
    return files_in(profile, folder)


@pytest.fixture
def memory_folder():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as path:
        yield Path(path)


def test_sizes_fall_in_darshans_bins(files):
    row = files["sizes"]
    assert row["write_sizes"]["bins"][:6] == [1, 2, 2, 2, 2, 1]
    assert pick(row["write_sizes"], "min", "max") == [100, MEBIBYTE + 1]
    assert row["size_bytes"] == row["write_bytes"]
    assert row["syncs"] == 2 and row["sync_ns"] > 0 and row["metadata_ns"] > 0
    assert row["write_bytes_per_s"] == pytest.approx(
        row["write_bytes"] / row["write_latency_ns"]["sum"] * 1e9)


def test_patterns(files):
    assert pick(files["backward"], "seeks", "backward_seeks", "misaligned") == [10, 9, 0]
    assert pick(files["backward"], *PATTERN) == [0, 1, 9]
    assert pick(files["strided"], *PATTERN, "misaligned") == [1, 10, 0, 9]
    for name, accesses in (("vector", 6), ("source", 4), ("target", 3)):
        assert pick(files[name], *PATTERN) == [accesses, accesses, 0]


def test_rereads_count_within_and_across_opens(files):
    assert pick(files["reread"], "read_bytes", "reread_bytes") == [24000, 16000]
    assert files["stdio"]["reread_bytes"] == 0


def test_renamed_deleted_and_mapped_files(files, folder):
    assert pick(files["draft"], "renamed_to", "deleted") == [f"{folder}/final", False]
    assert pick(files["scratch"], "renamed_to", "deleted", "write_bytes") == [None, True, 33]
    assert pick(files["folder/inner"], "mapped_bytes", "stats", "deleted") == [4096, 2, False]


def test_failed_lookups(profile, folder):
    assert {(os.path.relpath(row["path"], folder), row["error"]): row["count"]
            for row in profile["failed_lookups"] if row["time_ns"] > 0} == {
        ("folder/absent", "ENOENT"): 3, ("folder/inner/below", "ENOTDIR"): 1,
        ("absent", "ENOENT"): 1}


def test_every_level_has_the_same_bytes_and_only_those_of_files(profile, files, folder):
    assert len(files) == len(profile["files"])
    written = sum(row["write_bytes"] for row in files.values())
    for table in ("directories", "mounts"):
        assert sum(row["write_bytes"] for row in profile[table]) == written
        assert sum(row["file_count"] for row in profile[table]) == len(files)
    for table in ("processes", "ranks", "nodes"):
        assert sum(row["file_write_bytes"] for row in profile[table]) == written
    assert {row["scope"]: sum(row["slots"]["values"]) for row in profile["series"]
            if row["metric"] == "file_write_bytes"} == dict.fromkeys(
        ["job", "node", "rank", "mount"], written)
    assert files["sizes"]["mount"] == subprocess.check_output(
        ["findmnt", "-n", "-o", "TARGET", "-T", folder], text=True).splitlines()[0]
    assert files["sizes"]["rank_count"] == 1
    assert files["sizes"]["slowest_rank"]["bytes"] == files["sizes"]["write_bytes"]


def test_syscall_statistics(profile):
    calls, totals = {row["name"]: row for row in profile["syscalls"]}, profile["totals"]
    assert pick(calls["pwrite64"], "family", "count", "write_bytes") == ["write", 10, 1000]
    assert pick(calls["sendfile"], "read_bytes", "write_bytes") == [3000, 3000]
    for histogram in ("latency_ns", "gap_ns"):
        assert calls["pwrite64"][histogram]["count"] == 10
        assert totals[f"syscall_{histogram}"]["sum"] == sum(
            row[histogram]["sum"] for row in calls.values())
    for row in calls.values():
        if row["latency_ns"]["count"]:
            assert len(row["latency_ns"]["bins"]) - 1 == row["latency_ns"]["max"].bit_length()
    assert totals["mapped_bytes"] == calls["mmap"]["mapped_bytes"] >= 4096
    assert totals["syscall_errors"] == sum(row["count"] for row in profile["errnos"])
    assert totals["syscalls"] == sum(row["count"] for row in profile["syscall_families"])


def test_latency_and_gap_are_in_nanoseconds(tmp_path):
    profile = exact_profile(tmp_path, "sleep", 0.2)
    sleep = next(row for row in profile["syscalls"] if row["family"] == "sleep")
    assert 0.2 <= sleep["latency_ns"]["sum"] / 1e9 <= profile["quality"]["hooks_wanted_s"]


@pytest.mark.parametrize("layer, kept, absent", [("io", "files", "syscalls"),
                                                 ("syscalls", "syscalls", "files")])
def test_each_layer_works_alone(tmp_path, layer, kept, absent):
    profile = exact_profile(tmp_path, "file_calls", layers=layer)
    assert profile[kept] and not profile[absent]
    assert profile["totals"]["file_calls" if absent == "files" else "syscalls"] is None


def test_a_killed_process_keeps_its_figures(tmp_path):
    profile = exact_profile(tmp_path, "sh", "-c",
                            "sh -c 'exec >open; echo 123; echo 45; kill -KILL $$'; true")
    assert pick(files_in(profile, tmp_path)["open"], "writes", "write_bytes") == [2, 7]


def test_200000_files_keep_exact_totals_in_bounded_memory(memory_folder):
    collector = Collector(memory_folder)
    try:
        step = Step(collector, 1, layers=IO_AND_SYSCALLS, exact=True)
        before_kb = int(collector.status("RssAnon"))
        finish(start(step.add_task("env", "-C", memory_folder, "many_files", 200000, 1000)))
        part = step.end()
        grown_kb = int(collector.status("VmHWM")) - before_kb
    finally:
        collector.close()

    written = 200000 * 100 + 48 * MEBIBYTE
    assert part["totals"]["file_write_bytes"] == written and part["quality"]["lost_events"] == 0
    for table in ("files", "directories", "mounts"):
        assert sum(row["write_bytes"] for row in part[table]) == written
        assert sum(row["writes"] for row in part[table]) == 200048
    files = files_in(part, memory_folder)
    for number in (1, 2, 3):
        assert files[f"heavy{number}"]["write_bytes"] == number * 8 * MEBIBYTE
    assert len(part["files"]) <= part_limit("io", "files") + 1 and part["files"][-1]["other"]
    assert part["files"][-1]["folded_rows"] > 0
    assert any(row.get("path") == f"{memory_folder}/*" for row in part["directories"])
    # Unless the machine was too busy for the collector to name them all, and it says so.
    assert part["quality"].get("blind_spots") or 200003 in [
        row["file_count"] for row in part["mounts"]]
    assert grown_kb < 40000


def test_more_open_files_than_the_kernel_has_room_for(memory_folder):
    count = ROOM_FOR_FILES + 2000
    profile = exact_profile(memory_folder, "prlimit", f"--nofile={count + 99}", "/usr/bin/python3",
                            "-Sc", f"""if True:
        import os
        for fd in [os.open(str(i), os.O_WRONLY | os.O_CREAT) for i in range({count})]:
            os.write(fd, b"12345")
        os.write(os.open("heavy", os.O_WRONLY | os.O_CREAT), bytes({MEBIBYTE}))""")
    mount = next(row for row in profile["mounts"] if row["mount"] == "/dev/shm")
    assert pick(mount, "writes", "write_bytes") == [count + 1, 5 * count + MEBIBYTE]
    assert pick(files_in(profile, memory_folder)["heavy"], "write_bytes", "lower_bound") == [
        MEBIBYTE, True]
    assert "too many open" in " ".join(profile["quality"]["blind_spots"])


ODD_NAMES = [b'quote"and,comma', b"new\nline", b"\x1b[31mred", b"latin\xe9", b"<script>x",
             b"n" * 255]


def test_odd_and_long_paths(tmp_path, dcprof):
    profile = exact_profile(tmp_path, "/usr/bin/python3", "-Sc", f"""if True:
        import os
        for name in {ODD_NAMES}:
            open(name, "wb").write(bytes(1 << 20))
        for depth in range(1, 31):
            os.mkdir("d" * 200), os.chdir("d" * 200)
            if depth in (15, 30):
                open(f"deep{{depth}}", "wb").write(bytes(1 << 20))""")
    written = [row["path"] for row in profile["files"] if row["write_bytes"] == MEBIBYTE]
    expected = [name.decode(errors="backslashreplace") for name in ODD_NAMES]
    expected.append(f"{'d' * 200}/" * 15 + "deep15")
    cut, = set(written) - {f"{tmp_path}/{name}" for name in expected}
    assert len(written) == len(expected) + 1 and re.fullmatch(r"\.\.\.(/d{200})+/deep30", cut)

    del profile["stdout"]
    (saved := tmp_path / "profile.json").write_text(json.dumps(profile))
    assert "\x1b" not in dcprof("report", saved).stdout
    assert "<script>x" not in dcprof("report", "--html", saved).stdout
    table = csv.DictReader(io.StringIO(dcprof("report", "--csv", "files", saved).stdout))
    assert f'{tmp_path}/quote"and,comma' in [row["path"] for row in table]


def test_a_site_can_hide_paths(tmp_path):
    (tmp_path / "homes/patient").mkdir(parents=True)
    (config := tmp_path / "dcprof.conf").write_text(f"[files]\nhide = /none {tmp_path}/homes/*\n")
    profile = exact_profile(tmp_path, "sh", "-c", """echo 1 >open; cd homes/patient
        echo 12 >secret1; echo 123 >secret2; cat secret3; mv ../../open secret4""",
                            env={"DCPROF_CONF": config})
    assert not re.search("secret|patient", json.dumps(profile))
    assert {name: row["write_bytes"] for name, row in files_in(profile, tmp_path).items()} == {
        "open": 2, "homes/*/(hidden)": 7}


def test_a_setuid_program_shows_no_files_or_calls():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o777)
        Path(folder, "private").write_text("text")
        os.chmod(shutil.copy("/bin/cat", f"{folder}/rootcat"), 0o4755)
        os.chmod(f"{folder}/private", 0o600)
        profile = exact_profile(folder, "sh", "-c", "./rootcat private; echo 1 >public",
                                env={"SUDO_UID": NOBODY, "SUDO_GID": NOBODY})
    assert profile["stdout"] == "text"
    assert "private" not in json.dumps(profile) and "public" in files_in(profile, folder)


def test_copies_between_ranks_are_links(tmp_path):
    profile = exact_profile(tmp_path, "mpirun", "-n", 2, "--oversubscribe", "--mca", "pml", "ob1",
                            "--mca", "btl", "vader,self", "mpi_files", "send")
    link, = profile["links"]
    assert pick(link, "from_rank", "to_rank", "transport", "bytes") == [0, 1, "cma", 10 * MEBIBYTE]


WRITES_THEN_FORKS = """
import os, sys, time
def run(work):
    if not (child := os.fork()):
        work()
        os._exit(0)
    os.waitpid(child, 0)
def write():
    for _ in range(int(sys.argv[1])):
        file = os.open("data", os.O_WRONLY | os.O_CREAT)
        os.write(file, bytes(10))
        os.close(file)
time.sleep(0.1)
run(write)
time.sleep(0.02)
for _ in range(900):
    run(int)
"""


@pytest.mark.parametrize("writes", [240, 244, 248])
def test_a_process_keeps_its_bytes_though_it_is_retired_before_the_next_round(tmp_path, writes):
    """About so many closes set off a sweep while the last of them are still in the ring."""
    result = subprocess.run(
        [BIN / "dcprof", "run", "--layers", "io", "--exact", "--interval", "30", "--json", "--",
         "/usr/bin/python3", "-ISc", WRITES_THEN_FORKS, str(writes)],
        cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, check=True)
    assert sum(row["file_write_bytes"] for row in json.loads(result.stdout)["processes"]
               if not row.get("other")) == 10 * writes
