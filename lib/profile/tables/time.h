/* Where the time went. */
#pragma once

#include "lib/profile/table.h"

// clang-format off
#define TIME_SPLIT_COLUMNS(X) \
    X(SECONDS, compute, SUM, "s", "Running the program's own code and its libraries.") \
    X(SECONDS, mpi, SUM, "s", "In MPI, or in libc or the kernel on its behalf.") \
    X(SECONDS, gpu_wait, SUM, "s", "In the CUDA, HIP and NCCL libraries.") \
    X(SECONDS, file_io, SUM, "s", "In calls on files, or waiting for a mapped file's pages.") \
    X(SECONDS, network, SUM, "s", "In calls on sockets, outside MPI.") \
    X(SECONDS, kernel, SUM, "s", "Running in the kernel for any other reason.") \
    X(SECONDS, sleep, SUM, "s", "Blocked for any other reason.") \
    X(SECONDS, cpu_wait, SUM, "s", "Ready to run, but waiting for a CPU.")

#define RANK_PLACEMENT_COLUMNS(X) \
    X(TEXT, cpu_list, SAME, "", "The CPUs that it may run on, such as 0-3,8.") \
    X(INT, threads, MAX, "", "The most threads that it had at once.")

#define LIBRARY_COLUMNS(X) \
    X(TEXT, name, KEY, "", "The file name of a library or program.") \
    X(TEXT, kind, SAME, "", "What it was recognised as, such as mpi, openmp or blas.") \
    X(SECONDS, cpu, SUM, "s", "CPU time in it, by sampling.")
// clang-format on

DECLARE_RECORD(time_split, TIME_SPLIT_COLUMNS);
DECLARE_RECORD(rank_placement, RANK_PLACEMENT_COLUMNS);
DECLARE_ROW(library_row, LIBRARY_COLUMNS);

#define TIME_TABLES(X) X(libraries, library_row)

/* All shares together; NONE if none was measured. */
int64_t time_split_total_us(const struct time_split *time);
