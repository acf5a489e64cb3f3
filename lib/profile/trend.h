/* Whether a figure is rising or falling. */
#pragma once

#include <stddef.h>

enum {
    TREND_SLOTS = 20
};

/* The mean of the last 20 values against the mean of the 20 before, as a change in percent. From
 * zero to above zero counts as 100. NaN with fewer than 40 values. NaN values are left out. */
double trend_percent(const double *values, size_t count);
/* "rising", "falling" or, within 5%, "stable"; NULL for NaN. */
const char *trend_name(double percent);
