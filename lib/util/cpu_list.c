#include "lib/util/cpu_list.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "lib/util/buffer.h"

int cpu_list_count(const char *list)
{
    long count = 0;

    while (list && *list && *list != '\n') {
        char *end;
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;

        if (end == list || first < 0 || last < first || last >= INT32_MAX - count)
            return 0;
        count += last - first + 1;
        list = end + (*end == ',');
    }
    return (int)count;
}

static bool has_cpu(const unsigned long long *mask, int cpu)
{
    return mask[cpu / 64] >> (cpu % 64) & 1;
}

char *cpu_list_format(const unsigned long long *mask, int cpu_count)
{
    struct buffer list = {0};

    for (int cpu = 0; cpu < cpu_count; cpu++) {
        int first = cpu;

        if (!has_cpu(mask, cpu))
            continue;
        while (cpu + 1 < cpu_count && has_cpu(mask, cpu + 1))
            cpu++;
        buffer_printf(&list, "%s%d", list.length ? "," : "", first);
        if (cpu > first)
            buffer_printf(&list, "-%d", cpu);
    }
    return list.data;
}
