"""What compare offers as the cause of a difference."""
import json

import pytest

import generated
from shown import ENVIRONMENT, flat, profile

IDLE_WAITS = ["rt_sigtimedwait", "wait4", "futex", "poll", "nanosleep", "epoll_wait", "accept4"]
REFERENCE = {"libblas.so.3": ("blas", 9), "liblapack.so.3": ("blas", 1), "python3": ("program", 1)}
OPEN_MPI = {"libopen-pal.so.40": ("mpi", 5), "libmpi.so.40": ("mpi", 1)}


@pytest.fixture
def compare(dcprof, tmp_path):
    def run(a, b):
        paths = tmp_path / "a.json", tmp_path / "b.json"
        for path, shown in zip(paths, (a, b)):
            path.write_text(json.dumps(shown))
        return (flat(dcprof("compare", *paths, env=ENVIRONMENT)),
                json.loads(dcprof("compare", "--json", *paths, env=ENVIRONMENT).stdout))
    return run


@pytest.mark.parametrize("layers", [["time", "syscalls"], ["syscalls"]])
def test_idle_waits_are_not_slower_calls(compare, layers):
    def run(seconds):
        calls = [{"name": name, "count": 1, "latency_ns": generated.histogram(1, seconds * 10**9)}
                 for name in IDLE_WAITS]
        calls.append({"name": "fsync", "count": 10,
                      "latency_ns": generated.histogram(10, seconds * 10**8)})
        return profile(syscalls=calls, quality={"layers": layers},
                       totals={"syscall_latency_ns": generated.histogram(17, 1)})

    text, answer = compare(run(1), run(5))
    assert "The largest change is in fsync: slower calls" in text
    assert not any(name in text for name in IDLE_WAITS)
    assert [change["name"] for change in answer["changes"] if change["cause"]] == ["fsync"]
    assert ("other processes +28 s" in text) == ("time" not in layers)


def using(libraries):
    return profile(libraries=[{"name": name, "kind": kind, "cpu_s": seconds}
                              for name, (kind, seconds) in libraries.items()])


@pytest.mark.parametrize("a, b, words", [
    (REFERENCE, {"libblas.so.3": ("blas", 0.02), "libopenblas.so.0": ("blas", 1.18)},
     "The BLAS library changed, from libblas.so.3 (10 s of CPU time) to libopenblas.so.0 (1.2 s)"),
    (OPEN_MPI, {"libmpich.so.12": ("mpi", 3)},
     "The MPI library changed, from libopen-pal.so.40 (6 s of CPU time) to libmpich.so.12 (3 s)"),
    (REFERENCE, {**REFERENCE, "libblas.so.3": ("blas", 0.5)}, None),
    (OPEN_MPI, {"libopen-pal.so.40": ("mpi", 1), "mca_coll_tuned.so": ("mpi", 2)}, None),
    (REFERENCE, {"libopenblas.so.0": ("blas", 0.02)}, None),
])
def test_another_library_is_noticed_by_where_the_time_went(compare, a, b, words):
    text, answer = compare(using(a), using(b))
    assert words in text if words else "library changed" not in text
    assert len(answer["changed_libraries"]) == bool(words)
    assert "CPU time by library" in text


@pytest.mark.parametrize("a, b, words", [
    ({"outcome": "completed"}, {"outcome": "timeout"}, "A: completed. B: time limit reached."),
    ({"exit_code": 139}, {"outcome": "completed"}, "A: exit code 139. B: completed."),
    ({"exit_code": 0}, {"outcome": "completed"}, None),
])
def test_another_ending_comes_before_the_times(compare, a, b, words):
    text, _ = compare(profile(a), profile(b))
    assert f"{words} B took" in text if words else "ended differently" not in text
