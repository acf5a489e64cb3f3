#include "lib/profile/histogram.h"

#include <math.h>
#include <sys/param.h>

const int64_t size_bin_ends[SIZE_BINS - 1] = {
    100, 1 << 10, 10 << 10, 100 << 10, 1 << 20, 4 << 20, 10 << 20, 100 << 20, 1 << 30,
};

static void add_to_bin(struct histogram *histogram, int bin, int64_t value)
{
    value_add(&histogram->count, 1);
    value_add(&histogram->bins[bin], 1);
    histogram->sum += value;
    histogram->min = value_min(histogram->min, value);
    histogram->max = value_max(histogram->max, value);
}

void histogram_add(struct histogram *histogram, int64_t value)
{
    int bits = value > 0 ? 64 - __builtin_clzll((uint64_t)value) : 0;

    if (known(value))
        add_to_bin(histogram, MIN(bits, HISTOGRAM_BINS - 1), value);
}

void histogram_add_size(struct histogram *histogram, int64_t bytes)
{
    int bin = 0;

    while (bin < SIZE_BINS - 1 && bytes > size_bin_ends[bin])
        bin++;
    if (known(bytes))
        add_to_bin(histogram, bin, bytes);
}

/* value_add without branches, so that the compiler adds several bins at once. */
static void add_bins(int64_t *restrict into, const int64_t *restrict from)
{
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++) {
        uint64_t sum = (uint64_t)into[bin] + (uint64_t)from[bin];

        into[bin] = (int64_t)((sum | -(sum >> 63)) & INT64_MAX);
    }
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    value_add(&into->count, from->count);
    if (from->count <= 0)
        return;
    into->sum = MIN(into->sum + from->sum, WIDE_SUM_MAX);
    into->min = value_min(into->min, from->min);
    into->max = value_max(into->max, from->max);
    add_bins(into->bins, from->bins);
}

int64_t histogram_sum(const struct histogram *histogram)
{
    return known(histogram->count) ? (int64_t)MIN(histogram->sum, INT64_MAX) : NONE;
}

double histogram_mean(const struct histogram *histogram)
{
    return histogram->count > 0 ? (double)histogram->sum / (double)histogram->count : NAN;
}

int64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    double remaining = percent / 100 * (double)histogram->count;

    for (int bin = 0; bin < HISTOGRAM_BINS; bin++) {
        double count = (double)histogram->bins[bin];

        if (count > 0 && remaining <= count) {
            int64_t low = value_max((INT64_C(1) << bin) / 2, histogram->min);
            int64_t end = bin < HISTOGRAM_BINS - 1 ? (INT64_C(1) << bin) - 1 : NONE;
            int64_t high = value_max(low, value_min(end, histogram->max));

            return low + (int64_t)((long double)(high - low) * remaining / count);
        }
        remaining -= count;
    }
    return NONE;
}
