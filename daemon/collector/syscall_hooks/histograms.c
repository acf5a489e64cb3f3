#include "daemon/collector/syscall_hooks/histograms.h"

/* Bins are 32 bits wide and may wrap; their differences are right all the same. */
void bins_subtract(__u32 *bins, const __u32 *before, int count)
{
    for (int i = 0; i < count; i++)
        bins[i] -= before[i];
}

/* The minimum and maximum stay as they are. They hold for all values so far, and so for the total
 * that the increase is added to. */
void spread_subtract(struct spread *spread, const struct spread *before)
{
    spread->sum -= before->sum;
    bins_subtract(spread->bins, before->bins, LATENCY_BINS);
}

int64_t bins_total(const __u32 *bins, int count)
{
    int64_t total = 0;

    for (int i = 0; i < count; i++)
        total += bins[i];
    return total;
}

void bins_add_to(struct histogram *into, const __u32 *bins, int count, __u64 sum, __u64 min_plus_1,
                 __u64 max)
{
    if (!known(into->count))
        *into = HISTOGRAM_EMPTY;
    if (!min_plus_1)
        return;
    for (int i = 0; i < count; i++)
        into->bins[i] += bins[i];
    into->count += bins_total(bins, count);
    into->sum += sum;
    into->min = value_min(into->min, (int64_t)min_plus_1 - 1);
    /* A reading may fall between the writes of the two extremes. */
    into->max = value_max(into->max, value_max((int64_t)max, into->min));
}

void spread_add_to(struct histogram *into, const struct spread *spread)
{
    bins_add_to(into, spread->bins, LATENCY_BINS, spread->sum, spread->min_plus_1, spread->max);
}
