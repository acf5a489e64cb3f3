/* For how long 0, 1, 2 ... CPUs were busy at once. `{0}` is a new count. */
#pragma once

#include "bpf/time/time.h"
#include "lib/profile/profile.h"

struct concurrency {
    int64_t covered_us; /* the time that it is a count of; its owner adds to this */
    int64_t *busy_us;   /* [N]: with N + 1 CPUs */
    size_t levels;
    uint64_t timer_tick; /* the latest, and its samples so far */
    size_t busy;
    int64_t weight_us;
};

/* Samples come in the order of their timer ticks. */
void concurrency_add(struct concurrency *concurrency, const struct cpu_sample *sample);
void concurrency_clear(struct concurrency *concurrency);

/* Fills `concurrency`: `time` from the first, and `job_time` from the second. */
void concurrency_fill(const struct concurrency *step, const struct concurrency *job,
                      struct profile *part);
