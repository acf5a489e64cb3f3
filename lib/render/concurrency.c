#include "lib/render/concurrency.h"

#include "lib/render/time_shares.h"
#include "lib/util/units.h"

/* 0 CPUs (waiting) and 1 CPU (serial code) are listed singly. Higher counts are grouped into equal
 * ranges. */
enum {
    SINGLES = 2,
    RANGES = 4,
};

struct cpu_range {
    int64_t least, most; /* CPUs */
    double us;
};

static bool is_level(const struct concurrency_row *level)
{
    return known(level->cpus) && level->cpus <= INT32_MAX && level->time_us > 0;
}

void phrase_concurrency(const struct profile *profile, struct buffer *out)
{
    struct cpu_range ranges[SINGLES + RANGES] = {0};
    double total_us = 0;
    int64_t most = 0;
    int shown = 0;

    TABLE_FOR_EACH (const struct concurrency_row, level, &profile->concurrency)
        most = is_level(level) ? value_max(most, level->cpus) : most;
    TABLE_FOR_EACH (const struct concurrency_row, level, &profile->concurrency) {
        if (!is_level(level))
            continue;

        int64_t cpus = level->cpus;
        struct cpu_range *range =
            &ranges[cpus < SINGLES ? cpus
                                   : SINGLES + (cpus - SINGLES) * RANGES / (most - SINGLES + 1)];
        range->least = range->us > 0 ? value_min(range->least, cpus) : cpus;
        range->most = value_max(range->most, cpus);
        range->us += (double)level->time_us;
        total_us += (double)level->time_us;
    }
    for (const struct cpu_range *range = ranges; range < ranges + SINGLES + RANGES; range++) {
        if (range->us == 0 || range->us < LEAST_SHARE * total_us)
            continue;
        if (shown++ == 0)
            buffer_printf(out,
                          "CPUs busy at once%s:", profile->job.node_count > 1 ? " on a node" : "");
        buffer_printf(out, "%s %lld", shown > 1 ? "," : "", (long long)range->least);
        if (range->most > range->least)
            buffer_printf(out, "-%lld", (long long)range->most);
        buffer_printf(out, " for %s%s", units_percent(range->us / total_us).text,
                      shown > 1 ? "" : " of the time");
    }
}
