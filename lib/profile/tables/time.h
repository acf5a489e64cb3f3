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

#define SLEEP_CAUSE_COLUMNS(X) \
    X(SECONDS, timers, SUM, "s", "In sleep calls.") \
    X(SECONDS, children, SUM, "s", "Waiting for a child process to end.")

#define RANK_PLACEMENT_COLUMNS(X) \
    X(TEXT, cpu_list, SAME, "", "The CPUs that it may run on, such as 0-3,8.") \
    X(INT, threads, MAX, "", "The most threads that it had at once.") \
    X(BOOL, has_thread_variable, MIN, "", "It was started with OMP_NUM_THREADS set.")

#define LIBRARY_COLUMNS(X) \
    X(TEXT, name, KEY, "", "The file name of a library or program.") \
    X(TEXT, kind, SAME, "", "What it was recognised as, such as mpi, openmp or blas.") \
    X(SECONDS, cpu, SUM, "s", "CPU time in it, by sampling.")

#define SCRIPT_COLUMNS(X) \
    X(TEXT, step, KEY, "", "The step.") \
    X(NODE, node, KEY, "", "Where it ran.") \
    X(TEXT, comm, SAME, "", "The command name of its busiest process.") \
    X(SECONDS, cpu, SUM, "s", "CPU time.") \
    X(NESTED, time, time_split, "", "Where its time went, apart from waiting for launches.") \
    X(INLINE, placement, rank_placement, "", "")

#define CONCURRENCY_COLUMNS(X) \
    X(INT, cpus, KEY, "", "How many CPUs of one node were busy at once.") \
    X(SECONDS, time, SUM, "s", "For how long, by sampling; summed over nodes.") \
    X(SECONDS, job_time, SUM, "s", \
      "The same with the job's other steps, while this was its oldest step on the node.")
// clang-format on

DECLARE_RECORD(time_split, TIME_SPLIT_COLUMNS);
DECLARE_RECORD(sleep_causes, SLEEP_CAUSE_COLUMNS);
DECLARE_RECORD(rank_placement, RANK_PLACEMENT_COLUMNS);
DECLARE_ROW(library_row, LIBRARY_COLUMNS);
DECLARE_ROW(script_row, SCRIPT_COLUMNS);
DECLARE_ROW(concurrency_row, CONCURRENCY_COLUMNS);

#define TIME_TABLES(X) \
    X(libraries, library_row) X(scripts, script_row) X(concurrency, concurrency_row)

/* All shares together; NONE if none was measured. */
int64_t time_split_total_us(const struct time_split *time);
