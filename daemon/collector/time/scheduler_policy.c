#include "daemon/collector/time/scheduler_policy.h"

#include <math.h>
#include <sys/param.h>

enum {
    LEAVE_DIVISOR = 20,
    RETURN_DIVISOR = 5,
    /* The collector may be slow to act. A debt is repaid, up to this many buckets. */
    DEEPEST_DEBT = 4,
};

#define LONGEST_WAIT_NS 1e15

void switch_budget_init(struct switch_budget *budget, int cpu_count, double rate,
                        int64_t capacity_ns, int64_t now_ns)
{
    *budget = (struct switch_budget){
        .allows_hooks = capacity_ns > 0,
        .cpu_count = cpu_count,
        .rate = rate,
        .capacity_ns = capacity_ns,
        .now_ns = now_ns,
    };
    for (int cpu = 0; cpu < cpu_count; cpu++)
        budget->levels_ns[cpu] = capacity_ns;
}

static int64_t lowest_level_ns(const struct switch_budget *budget)
{
    int64_t lowest_ns = budget->capacity_ns;

    for (int cpu = 0; cpu < budget->cpu_count; cpu++)
        lowest_ns = MIN(lowest_ns, budget->levels_ns[cpu]);
    return lowest_ns;
}

void switch_budget_settle(struct switch_budget *budget, const int64_t *spent_ns, int64_t now_ns)
{
    int64_t refill_ns = llround((double)(now_ns - budget->now_ns) * budget->rate);
    int divisor = budget->allows_hooks ? LEAVE_DIVISOR : RETURN_DIVISOR;

    for (int cpu = 0; cpu < budget->cpu_count; cpu++) {
        int64_t level_ns = budget->levels_ns[cpu] + refill_ns - spent_ns[cpu];

        budget->levels_ns[cpu] =
            MAX(MIN(level_ns, budget->capacity_ns), -DEEPEST_DEBT * budget->capacity_ns);
    }
    budget->now_ns = now_ns;
    budget->allows_hooks = lowest_level_ns(budget) > budget->capacity_ns / divisor;
}

int64_t switch_budget_wait_ns(const struct switch_budget *budget)
{
    int64_t missing_ns = budget->capacity_ns / RETURN_DIVISOR + 1 - lowest_level_ns(budget);

    if (budget->capacity_ns <= 0 || budget->rate <= 0)
        return (int64_t)LONGEST_WAIT_NS;
    return llround(fmin((double)missing_ns / budget->rate, LONGEST_WAIT_NS));
}
