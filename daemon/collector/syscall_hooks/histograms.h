/* From the histograms that the hooks keep to those of the profile. */
#pragma once

#include "bpf/io/io.h"
#include "lib/profile/profile.h"

int64_t bins_total(const __u32 *bins, int count);
void bins_subtract(__u32 *bins, const __u32 *before, int count);
/* `min_plus_1` is 0 if the bins are empty. */
void bins_add_to(struct histogram *into, const __u32 *bins, int count, __u64 sum, __u64 min_plus_1,
                 __u64 max);

void spread_subtract(struct spread *spread, const struct spread *before);
void spread_add_to(struct histogram *into, const struct spread *spread);
