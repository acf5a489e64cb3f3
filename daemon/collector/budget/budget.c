#include "daemon/collector/budget/budget.h"

#include <math.h>
#include <sys/param.h>

/* Eleven days, which stands for the endless wait at a rate of 0. */
#define LONGEST_WAIT_NS 1e15

void budget_init(struct budget *budget, int cpu_count, double rate, int64_t capacity_ns,
                 int64_t now_ns)
{
    *budget = (struct budget){
        .allows_hooks = capacity_ns > 0,
        .rate = rate,
        .capacity_ns = capacity_ns,
        .now_ns = now_ns,
        .cpu_count = cpu_count,
    };
    budget_raise_to(budget, capacity_ns);
}

void budget_advance(struct budget *budget, const int64_t *spent_ns, int64_t now_ns)
{
    int64_t refill_ns = llround((double)(now_ns - budget->now_ns) * budget->rate);

    for (int cpu = 0; cpu < budget->cpu_count; cpu++)
        budget->levels_ns[cpu] =
            MIN(budget->levels_ns[cpu] + refill_ns - spent_ns[cpu], budget->capacity_ns);
    budget->now_ns = now_ns;
}

void budget_raise_to(struct budget *budget, int64_t level_ns)
{
    for (int cpu = 0; cpu < budget->cpu_count; cpu++)
        budget->levels_ns[cpu] = MAX(budget->levels_ns[cpu], level_ns);
}

int budget_lowest_cpu(const struct budget *budget)
{
    int lowest = 0;

    for (int cpu = 1; cpu < budget->cpu_count; cpu++)
        if (budget->levels_ns[cpu] < budget->levels_ns[lowest])
            lowest = cpu;
    return lowest;
}

int64_t budget_lowest_ns(const struct budget *budget)
{
    return budget->levels_ns[budget_lowest_cpu(budget)];
}

int64_t budget_time_to_exceed_ns(const struct budget *budget, int64_t level_ns)
{
    double missing_ns = (double)(level_ns + 1 - budget_lowest_ns(budget));

    if (level_ns >= budget->capacity_ns || budget->rate <= 0)
        return (int64_t)LONGEST_WAIT_NS;
    return llround(fmin(missing_ns / budget->rate, LONGEST_WAIT_NS));
}
