/* What the flaws_* workloads share. Each is a table of mistakes that can also be run repaired:
 *
 *     flaws_files small_io flawed
 *     flaws_files small_io repaired */
#pragma once

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/workloads/basics.h"

struct flaw {
    const char *name;
    void (*run)(bool flawed);
};

static inline long slurm_number(const char *variable, long otherwise)
{
    const char *text = getenv(variable);

    return text ? strtol(text, NULL, 10) : otherwise;
}
#define RANK slurm_number("SLURM_PROCID", 0)
#define RANKS slurm_number("SLURM_NTASKS", 1)

static inline void compute_on(clockid_t clock, double seconds)
{
    double end = seconds_on(clock) + seconds;

    while (seconds_on(clock) < end)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

/* In CPU time, so that the amount of work does not depend on the machine's load. */
static inline void compute(double seconds)
{
    compute_on(CLOCK_THREAD_CPUTIME_ID, seconds);
}

/* The table ends with a NULL name. */
static inline int run_flaw(const struct flaw *flaws, int argc, char **argv)
{
    for (; argc == 3 && flaws->name; flaws++) {
        if (strcmp(flaws->name, argv[1]) == 0) {
            flaws->run(strcmp(argv[2], "flawed") == 0);
            return 0;
        }
    }
    errx(2, "usage: %s FLAW flawed|repaired", argv[0]);
}
