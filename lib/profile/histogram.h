/* A distribution that merges exactly. It is null while `count` is NONE.
 *
 * On the usual scale, bin i holds the values that are i bits long: 0, 1, 2-3, 4-7, and so on; the
 * last bin has no upper end. Transfer sizes use Darshan's ten bins, so that the two compare. */
#pragma once

#include "lib/profile/value.h"

enum {
    HISTOGRAM_BINS = 48,
    SIZE_BINS = 10,
};

/* Nanoseconds summed over a million ranks pass 64 bits within hours. */
typedef __int128 wide_sum;
#define WIDE_SUM_MAX ((wide_sum)1 << 100)

struct histogram {
    wide_sum sum;
    int64_t count;
    int64_t min, max; /* NONE when empty, or when the source did not keep them */
    int64_t bins[HISTOGRAM_BINS];
};

#define HISTOGRAM_NULL ((struct histogram){.count = NONE, .min = NONE, .max = NONE})
#define HISTOGRAM_EMPTY ((struct histogram){.min = NONE, .max = NONE})

/* The inclusive upper ends of all size bins but the last. */
extern const int64_t size_bin_ends[SIZE_BINS - 1];

void histogram_add(struct histogram *histogram, int64_t value);
void histogram_add_size(struct histogram *histogram, int64_t bytes);
void histogram_merge(struct histogram *into, const struct histogram *from);

/* The sum, cut off at INT64_MAX; NONE if null. */
int64_t histogram_sum(const struct histogram *histogram);
/* NaN if there are no values. */
double histogram_mean(const struct histogram *histogram);
/* An estimate within the right bin of the usual scale; NONE if there are no values. */
int64_t histogram_percentile(const struct histogram *histogram, double percent);
