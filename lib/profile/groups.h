/* Keeps a profile's size independent of the job's. Past a limit, the RANK and NODE keys of a table
 * name contiguous groups; the ranks and nodes that stand out are first copied to outlier tables.
 *
 * Parts are merged in any order, so a row's group must follow from its own key alone. A rank is
 * rounded down to a multiple of a power of two, and a node's name has its last characters replaced
 * by `?`. Each coarser grouping is then made of whole finer groups, so two profiles can always be
 * brought to the coarser of their groupings and merged exactly. Series are large, and so have a
 * grouping of their own with a lower limit. A group's row has only sums, so each rank is added to
 * its launch's distributions before it is grouped; a null `members` marks those yet to be added. */
#pragma once

#include "lib/profile/table.h"

enum {
    GROUPS_MAX_ROWS = 1024,
    GROUPS_MAX_SERIES = 64,
};

// clang-format off
#define GROUPING_COLUMNS(X) \
    X(INT, rank_span, MAX, "", "A rank stands for this many, from itself on; a power of two.") \
    X(INT, node_wildcards, MAX, "", "This many characters at the end of a node's name are ?.")

#define GROUPS_COLUMNS(X) \
    X(NESTED, rows, grouping, "", "In nodes, ranks, links and devices.") \
    X(NESTED, series, grouping, "", "In series.")
// clang-format on

DECLARE_RECORD(grouping, GROUPING_COLUMNS);
DECLARE_RECORD(groups, GROUPS_COLUMNS);

/* Groups the profile as coarsely as its size needs. Its rank rows must be whole by now: this counts
 * each new one into its launch's distributions. */
void groups_apply(struct profile *profile);
/* The same for two profiles, which both end with the coarser grouping. */
void groups_align(struct profile *a, struct profile *b);
/* Brings the keys of one table, such as rows about to be added, to the profile's grouping. */
void groups_rekey(const struct profile *profile, struct table *table);
