/* Lets a workload measure where its own time goes, in a way that holds on a busy machine: each
 * phase is charged its time on a CPU and its time blocked, and the wait for a CPU is kept apart. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/basics.h"

enum share {
    COMPUTE,
    MPI,
    GPU_WAIT,
    FILE_IO,
    NETWORK,
    KERNEL,
    SLEEP,
    CPU_WAIT,
    SHARES
};

static struct {
    double shares[SHARES];
    double wall, cpu, run_delay;
    long blocks;
    int schedstat;
} timing;

static inline double run_delay(void)
{
    char text[128] = "", *second;

    if (pread(timing.schedstat, text, sizeof text - 1, 0) <= 0)
        err(1, "schedstat");
    (void)strtod(text, &second);
    return strtod(second, NULL) / 1e9;
}

/* Ends a phase. If it never blocked, any time unaccounted for was taken by the hypervisor. */
static inline void charge(enum share running, enum share blocked)
{
    double cpu = seconds_on(CLOCK_THREAD_CPUTIME_ID), delay = run_delay();
    double wall = seconds_on(CLOCK_MONOTONIC);
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    timing.shares[running] += cpu - timing.cpu;
    timing.shares[CPU_WAIT] += delay - timing.run_delay;
    timing.shares[usage.ru_nvcsw == timing.blocks ? CPU_WAIT : blocked] +=
        (wall - timing.wall) - (cpu - timing.cpu) - (delay - timing.run_delay);
    timing.wall = wall;
    timing.cpu = cpu;
    timing.run_delay = delay;
    timing.blocks = usage.ru_nvcsw;
}

static inline void timing_start(void)
{
    timing.schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    charge(COMPUTE, SLEEP);
    for (int i = 0; i < SHARES; i++)
        timing.shares[i] = 0;
}

static inline double timing_total(void)
{
    double total = 0;

    for (int i = 0; i < SHARES; i++)
        total += timing.shares[i];
    return total;
}

/* One line of JSON. `edges` is the part of MPI's share that went on starting and stopping it. */
static inline void timing_print(int rank, double edges)
{
    static const char *const names[SHARES] = {"compute", "mpi",    "gpu_wait", "file_io",
                                              "network", "kernel", "sleep",    "cpu_wait"};

    printf("{\"rank\": %d, \"edges_s\": %.6f, \"time\": {", rank, edges);
    for (int i = 0; i < SHARES; i++)
        printf("%s\"%s_s\": %.6f", i ? ", " : "", names[i], timing.shares[i]);
    printf("}}\n");
    (void)fflush(stdout);
}

/* Much of this is spent in libc and the vDSO, above whatever MPI has left on the stack. */
static inline void spin(double seconds)
{
    for (double end = seconds_on(CLOCK_MONOTONIC) + seconds; seconds_on(CLOCK_MONOTONIC) < end;)
        for (volatile int i = 0; i < 20; i++)
            ;
}

/* A phase's length: around `mean`, so that it keeps no step with the sampler. */
static inline double about(double mean)
{
    return mean * (0.5 + drand48());
}
