/* A split of time as a list, with the names that reports give its parts. */
#pragma once

#include "lib/profile/profile.h"

struct time_share {
    const char *label;
    int64_t us;
    double fraction; /* NaN if it was not measured */
};

/* A first screen does not name a smaller part of the time. */
#define LEAST_SHARE 0.03

enum {
    TIME_SHARES = 8
};

/* The parts of a split, in the order of their columns. */
void time_shares_of(const struct time_split *time, struct time_share shares[TIME_SHARES]);
