/* The time series, for the job and for the node, of a step's main counters. */
#pragma once

#include "daemon/collector/step.h"

enum {
    SERIES_COUNTERS = 7
};

struct counter_series {
    int64_t totals[SERIES_COUNTERS]; /* as far as they are in the series */
};

/* Adds what the counters have gained since the step's last tick. */
void counter_series_extend(struct counter_series *series, struct step *step);
