/* An overhead budget: a token bucket of CPU time for each CPU. A bucket refills at a fixed rate up
 * to its capacity, and the hooks' cost on that CPU is taken out of it. Its level may be negative.
 *
 * A policy looks at the buckets and decides whether the hooks may be attached. Neither the budget
 * nor a policy reads a clock or touches the kernel, so both can be tested on simulated time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/common/member.h"

#define NEVER INT64_MAX

struct budget {
    bool allows_hooks; /* set by the policy */
    double rate;
    int64_t capacity_ns, now_ns;
    int cpu_count;
    int64_t levels_ns[METERED_CPUS];
};

/* When a policy wants to decide again: whichever of these comes first. Each may be NEVER. */
struct next_decision {
    int64_t after_ns;
    int64_t after_spending_ns; /* by any one CPU; or UNTIL_EMPTY */
};

enum {
    UNTIL_EMPTY = -1
};

/* `rate` is a share of each CPU, such as 0.01. The buckets start full. */
void budget_init(struct budget *budget, int cpu_count, double rate, int64_t capacity_ns,
                 int64_t now_ns);
/* Moves the clock on. `spent_ns` has each CPU's cost since the last time. */
void budget_advance(struct budget *budget, const int64_t *spent_ns, int64_t now_ns);
/* Raises each bucket that is below this level to it. */
void budget_raise_to(struct budget *budget, int64_t level_ns);

int budget_lowest_cpu(const struct budget *budget);
int64_t budget_lowest_ns(const struct budget *budget);
/* How long until every bucket is above this level, if nothing is spent. */
int64_t budget_time_to_exceed_ns(const struct budget *budget, int64_t level_ns);
