/* How much of an import's duration its files cover. Findings weigh a cost against the duration, so
 * a long gap between two files hides them. */
#pragma once

#include "lib/profile/profile.h"

/* `{0}` is nothing. */
struct coverage {
    struct period {
        int64_t start_us, end_us;
    } * periods;
    size_t count;
};

/* NONE adds nothing. */
void coverage_add(struct coverage *coverage, int64_t start_us, int64_t end_us);
/* A sentence for the user if most of the profile's duration is gaps, or else NULL. */
const char *coverage_warning(struct coverage *coverage, const struct profile *profile);
