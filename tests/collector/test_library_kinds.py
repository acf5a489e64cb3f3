"""The time layer recognises the distribution's own BLAS by its file name."""
import os

from local_run import profile_of

# Multiplies matrices for a second of CPU time, then prints the files that it has mapped.
MULTIPLY = """
import ctypes, time

dgemm = ctypes.CDLL("libblas.so.3").dgemm_
size, one = ctypes.byref(ctypes.c_int(200)), ctypes.byref(ctypes.c_double(1))
a, c = ((ctypes.c_double * 200**2)(*[1] * 200**2) for _ in range(2))
until = time.process_time() + 1
while time.process_time() < until:
    dgemm(b"N", b"N", size, size, size, one, a, size, a, size, one, c, size, 1, 1)
print(open("/proc/self/maps").read())
"""


def test_time_in_blas_is_listed_as_blas():
    profile = profile_of("/usr/bin/python3", "-c", MULTIPLY, layers="time",
                         env={"OPENBLAS_NUM_THREADS": 1})
    busiest = max(profile["libraries"], key=lambda row: row["cpu_s"])
    assert busiest["kind"] == "blas"
    assert busiest["name"] in map(os.path.basename, profile["stdout"].split())
