/* A launch's ranks. In a huge job a row of `ranks` sums a group, and only `rank_outliers` has
 * single ones. */
#pragma once

#include "lib/findings/analysis.h"

/* Slurm keeps the rest of a node's memory from jobs. */
#define OFFERED_MEMORY_SHARE 0.9

/* The launch's first row in a table of ranks from `row` on, or NULL. */
static inline const struct rank_row *launch_rank_from(const struct launch_row *launch,
                                                      const void *row)
{
    const struct rank_row *rank = row;

    while (rank && (rank->row.other || !text_equal(rank->launch, launch->launch)))
        rank = rank->row.hh.next;
    return rank;
}

#define LAUNCH_FOR_EACH_RANK(each, table, launch)                                     \
    for (const struct rank_row *each = launch_rank_from(launch, (table)->rows); each; \
         each = launch_rank_from(launch, each->row.hh.next))

/* The table whose rows are single ranks. */
static inline const struct table *single_ranks(const struct profile *profile)
{
    return profile->groups.rows.rank_span > 1 ? &profile->rank_outliers : &profile->ranks;
}

static inline const struct table *single_nodes(const struct profile *profile)
{
    return profile->groups.rows.node_wildcards > 0 ? &profile->node_outliers : &profile->nodes;
}

/* One of the row's sums, for each of its members. */
static inline double rank_mean(const struct rank_row *rank, int64_t sum)
{
    return known(sum) ? (double)sum / (double)value_max(rank->members, 1) : NAN;
}

static inline double launch_seconds(const struct launch_row *launch)
{
    return seconds_between(launch->start_us, launch->end_us) -
           seconds_of_us(or_zero(launch->suspended_us));
}

/* Names a launch where a job has several: " of solver (launch 2)"; else nothing. */
void launch_name(const struct analysis *analysis, const struct launch_row *launch,
                 struct buffer *out);

/* Sums a loss over the launches, and finds the one that lost most; NULL if none did. */
const struct launch_row *launches_worst(const struct analysis *analysis,
                                        double (*loss_s)(const struct analysis *,
                                                         const struct launch_row *),
                                        double *total_s);
