/* Seeded random profiles. They are filled from the column descriptions, so a new column or table is
 * tested without a change here. */
#pragma once

#include "lib/profile/json.h"

void sample_seed(unsigned seed);
int64_t sample_below(int64_t limit);
/* Keys come from small sets, so that rows of different profiles meet. */
struct profile *sample_profile(void);

/* Destroys the profile; the caller frees the text. */
char *sample_json(struct profile *profile);
/* Writes the profile as a part, destroys it, and reads it back. */
struct profile *sample_via_part(struct profile *profile);
/* Merges the profiles in a random order and grouping. */
struct profile *sample_merge_randomly(struct profile **profiles, size_t count);
