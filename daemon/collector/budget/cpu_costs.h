/* What a layer's programs have cost, for part_add_overhead. A parallel job waits for its slowest
 * rank, so between two readings only the CPU that spent the most counts. */
#pragma once

#include <stdint.h>

#include "bpf/common/member.h"

struct cpu_costs {
    int64_t sum_ns;
    int64_t counted_ns[METERED_CPUS];
};

/* Takes a reading, and returns the cost so far. `total_ns` gives all that one CPU has ever spent.
 */
int64_t cpu_costs_read(struct cpu_costs *costs, int64_t (*total_ns)(const void *context, int cpu),
                       const void *context);
