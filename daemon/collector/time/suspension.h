/* The time for which a step was suspended. It belongs to no share of the split, and is left out of
 * the lifetimes of the step's processes and ranks. */
#pragma once

#include "daemon/collector/step.h"
#include "daemon/collector/time/spans.h"

/* As the BPF programs count it. */
struct suspension_reading {
    int64_t total_us; /* of the step so far */
    int64_t last_us;  /* when it was last seen suspended */
};

struct suspension {
    int64_t earlier_us;    /* up to the last tick */
    struct time_span span; /* since then; several suspensions are taken for one */
};

void suspension_update(struct suspension *suspension, struct suspension_reading reading);
/* Makes the span lie within the interval that ends at the step's tick. */
void suspension_fit_to_interval(struct suspension *suspension, const struct step *step);
/* Adds it to the step's profile. */
void suspension_end_interval(struct suspension *suspension, struct step *step);

/* The part of `span` in which the step was not suspended. */
int64_t suspension_running_us(const struct suspension *suspension, struct time_span span);
/* Like series_spread, but only over that part. */
void suspension_spread_around(const struct suspension *suspension, struct series *series,
                              struct time_span span, int64_t amount);
