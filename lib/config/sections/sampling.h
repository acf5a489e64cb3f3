/* [sampling]: the time and node layers. */
#pragma once

// clang-format off
#define SAMPLING_KEYS(X) \
    X(INT, rate_hz, "49", "CPU samples a second on each CPU, from 1 to 4999.") \
    X(REAL, full_rate_s, "20", "How long a new step or rank is sampled at that rate; then it falls.") \
    X(TEXT, mpi_libraries, "", "More libraries that count as MPI: the starts of their file names.") \
    X(TEXT, gpu_libraries, "", "More that count as waiting for a GPU, likewise.") \
    X(TEXT, openmp_libraries, "", "More that are listed as OpenMP runtimes.") \
    X(TEXT, blas_libraries, "", "More that are listed as BLAS.") \
    X(TEXT, system_libraries, "", "More whose time belongs to their caller, as libc's does.") \
    X(TEXT, other_libraries, "", "Libraries that a built-in name matches by mistake.") \
    X(TEXT, root, "", "A folder that stands in for / when the node layer reads /proc and /sys.")
// clang-format on
