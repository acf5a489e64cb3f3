"""compare notices another BLAS in real runs, though the program loads the same file name."""
import json
import subprocess

from local_run import profile_of

WORK = "void work(void) { for (volatile int i = 0; i < 1000000; i++); }"
PROGRAM = """
import ctypes, time

dgemm = ctypes.CDLL("libblas.so.3").dgemm_
until = time.process_time() + 0.6
while time.process_time() < until:
    dgemm()
"""


def library(path, source, *options):
    path.parent.mkdir(exist_ok=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, "-xc", "-", "-xnone", *options],
                   input=source, text=True, check=True)


def test_a_blas_that_hands_its_work_to_another_library(dcprof, tmp_path):
    """As in Debian, where OpenBLAS has a libblas.so.3 of its own in front of libopenblas."""
    front = "void work(void); void dgemm_(void) { work(); }"
    library(tmp_path / "a/libblas.so.3", WORK + front)
    library(tmp_path / "b/libopenblas.so.0", WORK)
    library(tmp_path / "b/libblas.so.3", front, tmp_path / "b/libopenblas.so.0")
    for run in "ab":
        (tmp_path / f"{run}.json").write_text(json.dumps(profile_of(
            "/usr/bin/python3", "-S", "-c", PROGRAM, layers="time",
            env={"LD_LIBRARY_PATH": tmp_path / run})))

    def swaps(*runs):
        answer = dcprof("compare", "--json", *(tmp_path / f"{run}.json" for run in runs))
        return [(swap["kind"], swap["a_name"], swap["b_name"])
                for swap in json.loads(answer.stdout)["changed_libraries"]]

    assert swaps("a", "b") == [("blas", "libblas.so.3", "libopenblas.so.0")]
    assert swaps("b", "b") == []
