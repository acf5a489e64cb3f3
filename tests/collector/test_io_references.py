"""The io and syscalls layers agree with strace, with fio and with programs' own arithmetic."""
import json
import re
import subprocess
from collections import Counter, defaultdict

import pytest

from file_profiles import MEBIBYTE, exact_profile, files_in, pick
from harness import PATIENCE_S
from local_run import environment

CALL = re.compile(r"(\w+)\((.*)\) += (-?\d+|0x\w+|\?)(?:<(.*)>)?(?: (E[A-Z_]+))?")
DESCRIPTOR = re.compile(r"\b\d+<([^>]*)>")
# For each call, what it does to the descriptors among its arguments, in their order.
ROLES = {**dict.fromkeys(["read", "pread64", "readv", "preadv", "preadv2"], ["read"]),
         **dict.fromkeys(["write", "pwrite64", "writev", "pwritev", "pwritev2"], ["write"]),
         "sendfile": ["write", "read"], "copy_file_range": ["read", "write"],
         "splice": ["read", "write"], "lseek": ["seek"], "close": ["close"],
         "fsync": ["sync"], "fdatasync": ["sync"]}
COLUMNS = ["opens", "closes", "reads", "read_bytes", "writes", "write_bytes", "seeks", "syncs"]


def strace(folder, logs, command):
    """Returns the counts of calls, of errors, and for each path those of COLUMNS."""
    subprocess.run(["strace", "-ff", "-y", "-s0", "-o", logs / "log", *command], cwd=folder,
                   env=environment(), stdin=subprocess.DEVNULL, capture_output=True, check=True,
                   timeout=PATIENCE_S)
    calls, errors, files = Counter(), Counter(), defaultdict(Counter)
    lines = [line for log in logs.iterdir() for line in log.read_text().splitlines()]
    for name, arguments, result, opened, error in (
            CALL.match(line).groups() for line in lines if line[0] not in "+-"):
        calls[name] += 1
        if error:
            errors[name, error] += 1
        elif name in ("open", "openat", "creat"):
            files[opened]["opens"] += 1
        else:
            for role, path in zip(ROLES.get(name, []), DESCRIPTOR.findall(arguments)):
                files[path].update({f"{role}s": 1, f"{role}_bytes": int(result)})
    return calls, errors, files


@pytest.mark.parametrize("command", [
    ["file_calls"], ["file_calls_static"], ["fortran_records"],
    ["sh", "-c", "seq 50000 >a; cp a b; dd if=b of=c bs=777; tar cf d a b c; cmp a c; rm b"],
], ids=lambda command: command[0])
def test_calls_and_files_equal_straces(tmp_path, command):
    for name in ("ours", "theirs", "logs"):
        (tmp_path / name).mkdir()
    calls, errors, files = strace(tmp_path / "theirs", tmp_path / "logs", command)
    profile = exact_profile(tmp_path / "ours", *command)

    theirs = {path.split("/theirs/")[1]: pick(counts, *COLUMNS) for path, counts in files.items()
              if "/theirs/" in path and not (tmp_path / path).is_dir()}
    ours = {name: pick(row, *COLUMNS) for name, row in files_in(profile, tmp_path / "ours").items()}
    if "draft" in theirs:  # strace gives a file's name at each call, and we give that at its open
        theirs["draft"] = [sum(pair) for pair in zip(theirs["draft"], theirs.pop("final"))]
    assert ours == theirs and theirs

    counted = Counter({row["name"]: row["count"] for row in profile["syscalls"]})
    assert profile["totals"]["syscalls"] == sum(counted.values())
    # Whether a join or a signal finds its thread waiting is a matter of timing.
    timed = {"futex"} | ({"wait4", "rt_sigreturn"} if command[0] == "sh" else set())
    assert {name: counted[name] for name in counted.keys() - timed} == {
        name: calls[name] for name in calls.keys() - timed}
    assert {(row["name"], row["error"]): row["count"] for row in profile["errnos"]
            if row["name"] not in timed} == {
        key: count for key, count in errors.items() if key[0] not in timed}


FIO_JOBS = {
    "sequential": ["--rw=write", "--ioengine=sync"],
    "random": ["--rw=randrw", "--ioengine=psync"],
    "strided": ["--rw=write:12k", "--ioengine=psync", "--io_size=1m"],
    "vector": ["--rw=read", "--ioengine=pvsync"],
    "vector2": ["--rw=randwrite", "--ioengine=pvsync2"],
}


def test_figures_equal_fios(tmp_path):
    options = ["--bs=4k", "--size=4m", "--output-format=json"]
    for name, job in FIO_JOBS.items():
        (tmp_path / name).write_bytes(bytes(4 * MEBIBYTE))
        options += [f"--name={name}", f"--filename={name}", f"--write_iolog={name}.log", *job]
    profile = exact_profile(tmp_path, "fio", *options)
    files = files_in(profile, tmp_path)

    for job in json.loads(profile["stdout"])["jobs"]:
        row = files[job["jobname"]]
        for way in ("read", "write"):
            assert pick(row, f"{way}s", f"{way}_bytes") == pick(job[way], "total_ios", "io_bytes")
            assert row[f"{way}_latency_ns"]["count"] == job[way]["total_ios"]
            # fio's clock runs around ours.
            assert row[f"{way}_latency_ns"]["sum"] <= (
                1.05 * job[way]["lat_ns"]["mean"] * job[way]["total_ios"])

        ends, kinds = Counter(), Counter()
        log = (tmp_path / f"{job['jobname']}.log").read_text()
        for way, offset in re.findall(r" (read|write) (\d+) 4096", log):
            kinds.update(consecutive=int(offset) == ends[way], sequential=int(offset) >= ends[way],
                         random=int(offset) < ends[way])
            ends[way] = int(offset) + 4096
        assert pick(row, *kinds) == [*kinds.values()] and kinds
    assert pick(files["strided"], "consecutive", "sequential", "random") == [1, 256, 0]


@pytest.mark.parametrize("engine", ["libaio", "io_uring"])
def test_asynchronous_requests_are_counted_and_named_as_a_blind_spot(tmp_path, engine):
    (tmp_path / "data").write_bytes(bytes(MEBIBYTE))
    profile = exact_profile(tmp_path, "fio", "--name=a", "--filename=data", "--rw=read", "--bs=4k",
                            f"--ioengine={engine}")
    assert profile["totals"]["async_requests"] == 256
    assert any("AIO" in spot for spot in profile["quality"]["blind_spots"])


POOL = """
import multiprocessing, sys

def work(number):
    with open(f"part{number}", "wb", buffering=0) as own, open("all", "ab", buffering=0) as shared:
        for _ in range(number + 1):
            own.write(bytes(1000))
            shared.write(bytes(10))

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(3) as pool:
        pool.map(work, range(8), 1)
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_multiprocessing(tmp_path, method):
    (tmp_path / "pool.py").write_text(POOL)
    files = files_in(exact_profile(tmp_path, "/usr/bin/python3", "pool.py", method), tmp_path)
    for number in range(8):
        assert pick(files[f"part{number}"], "opens", "writes", "write_bytes") == [
            1, number + 1, 1000 * (number + 1)]
    assert pick(files["all"], "opens", "closes", "writes", "write_bytes") == [8, 8, 36, 360]


def test_32_bit_calls(tmp_path):
    profile = exact_profile(tmp_path, "narrow_calls")
    if profile["stdout"] == "unsupported":
        pytest.skip("this kernel has no 32-bit entry")
    row = files_in(profile, tmp_path)["narrow"]
    assert pick(row, "writes", "write_bytes", "consecutive", "stats") == [2, 150, 2, 0]
    calls = {row["name"]: row["write_bytes"] for row in profile["syscalls"]}
    assert pick(calls, "write", "pwrite64") == [100, 50]
