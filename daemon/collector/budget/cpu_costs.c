#include "daemon/collector/budget/cpu_costs.h"

#include <sys/param.h>

#include "daemon/collector/budget/governor.h"

int64_t cpu_costs_read(struct cpu_costs *costs, int64_t (*total_ns)(const void *context, int cpu),
                       const void *context)
{
    int cpu_count = metered_cpu_count();
    int64_t most_ns = 0;

    for (int cpu = 0; cpu < cpu_count; cpu++) {
        int64_t now_ns = total_ns(context, cpu);

        most_ns = MAX(most_ns, now_ns - costs->counted_ns[cpu]);
        costs->counted_ns[cpu] = now_ns;
    }
    return costs->sum_ns += most_ns;
}
