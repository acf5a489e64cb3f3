/* Decides when the scheduler's hooks may be attached. It is told the time and the costs, and
 * touches nothing itself.
 *
 * Each CPU has a bucket that refills at the budget's rate. The hooks go when one is all but empty,
 * and return when each holds a fifth again. If the storm is over by then, they stay. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/common/member.h"

struct switch_budget {
    bool allows_hooks;
    int64_t levels_ns[METERED_CPUS];

    /* Its own. */
    int cpu_count;
    double rate;
    int64_t capacity_ns, now_ns;
};

/* `rate` is a share of each CPU, such as 0.0002. It starts full. */
void switch_budget_init(struct switch_budget *budget, int cpu_count, double rate,
                        int64_t capacity_ns, int64_t now_ns);
/* `spent_ns` has each CPU's cost since the last time. Sets `allows_hooks`. */
void switch_budget_settle(struct switch_budget *budget, const int64_t *spent_ns, int64_t now_ns);
/* While the hooks are not allowed: how long until they will be. */
int64_t switch_budget_wait_ns(const struct switch_budget *budget);
