#include "daemon/collector/time/scheduler_policy.h"

#include <sys/param.h>

enum {
    DETACH_DIVISOR = 20,
    ATTACH_DIVISOR = 5,
    /* The collector may be slow to detach the hooks. The debt is repaid, up to so many buckets. */
    DEEPEST_DEBT = 4,
    SHORTEST_WAIT_NS = 100 * 1000 * 1000,
};

struct next_decision scheduler_policy_decide(struct budget *budget)
{
    int divisor = budget->allows_hooks ? DETACH_DIVISOR : ATTACH_DIVISOR;

    budget_raise_to(budget, -DEEPEST_DEBT * budget->capacity_ns);
    budget->allows_hooks = budget_lowest_ns(budget) > budget->capacity_ns / divisor;
    if (budget->allows_hooks)
        return (struct next_decision){NEVER, UNTIL_EMPTY};

    int64_t wait_ns = budget_time_to_exceed_ns(budget, budget->capacity_ns / ATTACH_DIVISOR);
    return (struct next_decision){MAX(wait_ns, SHORTEST_WAIT_NS), NEVER};
}
