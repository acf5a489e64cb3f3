/* Whether a node's memory grew steadily up to the end: not a ramp that levels off, a jump or a
 * sawtooth. */
#pragma once

#include "lib/profile/profile.h"

struct memory_trend {
    const struct node_row *node; /* NULL: none grew */
    double seconds;              /* for how long it was seen to */
    double seconds_since;        /* from its step's end to the node's last figures */
    bool is_running;             /* its step has not ended */
    double bytes_per_s;
    double last_bytes; /* where it had got to */
    bool is_loading;   /* about as much was being read */
};

/* Less than this does not count. */
struct least_growth {
    double bytes, seconds;
};

/* That of the node, and the step, which will be full first. A running step comes before one that
 * has ended. */
struct memory_trend memory_trend_find(const struct profile *profile, struct least_growth least);

/* Until it reaches the memory given, from `last_bytes`; NaN if that is unknown. */
double memory_trend_seconds_left(const struct memory_trend *trend);
