#include "daemon/collector/time/cpu_list.h"

#include <stdbool.h>
#include <sys/param.h>

#include "lib/util/buffer.h"

static bool has_cpu(const __u64 *mask, int cpu)
{
    return mask[cpu / 64] >> (cpu % 64) & 1;
}

char *cpu_list_format(const __u64 mask[CPU_MASK_WORDS], int cpu_count)
{
    int end = MIN(cpu_count, 64 * CPU_MASK_WORDS);
    struct buffer list = {0};

    for (int cpu = 0; cpu < end; cpu++) {
        int first = cpu;

        if (!has_cpu(mask, cpu))
            continue;
        while (cpu + 1 < end && has_cpu(mask, cpu + 1))
            cpu++;
        buffer_printf(&list, "%s%d", list.length ? "," : "", first);
        if (cpu > first)
            buffer_printf(&list, "-%d", cpu);
    }
    return list.data;
}
