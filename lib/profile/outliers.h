/* The ranks and nodes that a finding might name, kept whole where the rest are grouped. */
#pragma once

#include <stdbool.h>

struct profile;

/* Copies in the rank or node rows that are about to be grouped, then keeps only the extremes. */
void outliers_update(struct profile *profile, bool grouping_ranks, bool grouping_nodes);
