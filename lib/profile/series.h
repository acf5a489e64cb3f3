/* Amounts over time, in fixed memory. Slots start at multiples of their width on the wall clock,
 * and double in width when time outgrows them, so any two series merge exactly. A level, such as
 * memory in use, is stored as its integral over time. `{0}` is a null series. */
#pragma once

#include <stdint.h>

enum {
    SERIES_SLOTS = 96
};

struct series {
    int64_t start_s;
    int64_t width_s; /* a power of two */
    int64_t length;  /* slots in use */
    int64_t values[SERIES_SLOTS];
};

void series_add(struct series *series, int64_t time_us, int64_t amount);
/* Shares the amount among the slots of [from_us, to_us), losing none of it to rounding. */
void series_spread(struct series *series, int64_t from_us, int64_t to_us, int64_t amount);
/* Takes up to that amount out of the latest slots. */
void series_take_back(struct series *series, int64_t amount);
void series_merge(struct series *into, const struct series *from);

/* Makes the series reach over these seconds, in slots at least `width_s` wide. Series that are
 * given the same arguments, and lie within them, can be compared slot by slot. */
void series_cover(struct series *series, int64_t first_s, int64_t last_s, int64_t width_s);
int64_t series_total(const struct series *series);
