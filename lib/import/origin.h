/* Adds what a source measured to the rows of the node and the rank that it came from. */
#pragma once

#include "lib/profile/profile.h"

/* The one launch that imported ranks belong to. */
#define IMPORT_LAUNCH "import"

static inline const char *origin_launch(int64_t rank)
{
    return known(rank) ? IMPORT_LAUNCH : NULL;
}

/* The rank's row, added with its launch if it is new. */
struct rank_row *origin_rank(struct profile *profile, const char *node, int64_t rank);
/* Gives the totals and times of a whole source to its node and its rank, where those are known. */
void origin_add_totals(struct profile *profile, const char *node, int64_t rank);
/* Names the layers that were measured, in a list that ends with NULL; the others are off. */
void origin_layers(struct profile *profile, const char *const *measured);
