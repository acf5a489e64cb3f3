#include "lib/import/coverage.h"

#include <stdlib.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

/* Some logs tell only whole seconds. */
#define HARMLESS_GAP_US (2 * US_PER_S)

void coverage_add(struct coverage *coverage, int64_t start_us, int64_t end_us)
{
    if (!known(start_us) || !known(end_us))
        return;
    coverage->periods =
        xreallocarray(coverage->periods, coverage->count + 1, sizeof *coverage->periods);
    coverage->periods[coverage->count++] = (struct period){start_us, end_us};
}

static int compare_periods(const void *left, const void *right)
{
    const struct period *a = left, *b = right;

    return value_compare(a->start_us, b->start_us);
}

const char *coverage_warning(struct coverage *coverage, const struct profile *profile)
{
    int64_t reached_us = NONE, gaps_us = 0;

    if (coverage->count < 2)
        return NULL;
    qsort(coverage->periods, coverage->count, sizeof *coverage->periods, compare_periods);
    for (size_t i = 0; i < coverage->count; i++) {
        const struct period *period = &coverage->periods[i];

        if (period->start_us < profile->job.start_us) /* on a timeline that was forgotten */
            continue;
        if (known(reached_us) && period->start_us > reached_us)
            gaps_us += period->start_us - reached_us;
        reached_us = value_max(reached_us, period->end_us);
    }
    if (gaps_us <= HARMLESS_GAP_US || gaps_us <= profile_duration_us(profile) / 2)
        return NULL;
    return "The files cover less than half of the duration. The gaps between them lower rates and "
           "can hide findings: import them apart.";
}
