#include "lib/profile/groups.h"

#include <string.h>
#include <sys/param.h>

#include "lib/profile/outliers.h"
#include "lib/profile/profile.h"
#include "lib/util/alloc.h"

enum {
    MAX_WILDCARDS = 255
};

DEFINE_RECORD(grouping, GROUPING_COLUMNS);
DEFINE_RECORD(groups, GROUPS_COLUMNS);

static void mask_name(char *name, int64_t wildcards)
{
    size_t length = strlen(name);
    size_t masked = MIN(length, (size_t)wildcards);

    memset(name + length - masked, '?', masked);
}

struct rekeying {
    record_type columns;
    const struct grouping *grouping;
};

static void group_keys(void *row, const void *context)
{
    const struct rekeying *rekeying = context;
    const struct grouping *grouping = rekeying->grouping;

    KEYS_FOR_EACH (column, rekeying->columns) {
        void *value = column_value(column, row);

        if (column_is_null(column, row))
            continue;
        if (column->type == COLUMN_RANK && grouping->rank_span > 1)
            *(int64_t *)value -= *(int64_t *)value % grouping->rank_span;
        else if (column->type == COLUMN_NODE)
            mask_name(*(char **)value, or_zero(grouping->node_wildcards));
    }
}

void groups_rekey(const struct profile *profile, struct table *table)
{
    const struct table_spec *spec = table->spec;
    const struct grouping *grouping =
        spec->grouping == GROUPED_AS_SERIES ? &profile->groups.series : &profile->groups.rows;

    if (spec->grouping != GROUPED_NEVER &&
        (grouping->rank_span > 1 || grouping->node_wildcards > 0))
        table_rekey(table, group_keys, &(struct rekeying){spec->columns, grouping});
}

static int64_t scaled(int64_t value, int64_t factor)
{
    return !known(value) ? NONE : value > INT64_MAX / factor ? INT64_MAX : value * factor;
}

static void count_rank(struct profile *profile, struct rank_row *rank)
{
    struct launch_row *launch =
        profile_launches(profile, &(struct launch_row){.launch = rank->launch});
    const struct io_counters *io = &rank->counters.io;

    rank->members = 1;
    launch->start_us = value_min(launch->start_us, rank->start_us);
    launch->end_us = value_max(launch->end_us, rank->end_us);
    histogram_add(&launch->cpu_ns, scaled(counters_cpu_us(&rank->counters), 1000));
    histogram_add(&launch->compute_ns, scaled(rank->time.compute_us, 1000));
    histogram_add(&launch->mpi_ns, scaled(rank->time.mpi_us, 1000));
    histogram_add(&launch->file_io_ns, scaled(rank->time.file_io_us, 1000));
    histogram_add(&launch->file_bytes, value_sum(io->file_read_bytes, io->file_write_bytes));
}

static void count_new_members(struct profile *profile)
{
    TABLE_FOR_EACH (struct rank_row, rank, &profile->ranks)
        if (!known(rank->members) && !rank->row.other)
            count_rank(profile, rank);
    TABLE_FOR_EACH (struct node_row, node, &profile->nodes)
        if (!known(node->members) && !node->row.other)
            node->members = 1;
}

/* A launch's size lets each node group its own ranks, which keeps a huge job's parts small. */
static int64_t rank_span_for(const struct profile *profile, size_t limit)
{
    int64_t highest = 0;
    int64_t span = 1;

    TABLE_FOR_EACH (const struct launch_row, launch, &profile->launches)
        highest = MAX(highest, launch->size - 1);
    if (table_count(&profile->ranks) > limit)
        TABLE_FOR_EACH (const struct rank_row, rank, &profile->ranks)
            highest = MAX(highest, rank->rank);
    while (highest / span >= (int64_t)limit)
        span *= 2;
    return span;
}

static bool names_fit(const struct table *nodes, int64_t wildcards, size_t limit)
{
    struct words names = {0};

    TABLE_FOR_EACH (const struct node_row, node, nodes) {
        if (!node->node || names.count > limit)
            continue;
        char *name = xstrdup(node->node);
        mask_name(name, wildcards);
        words_add(&names, name);
        free(name);
    }
    bool fit = names.count <= limit;
    words_clear(&names);
    return fit;
}

/* Returns whether the grouping became coarser. */
static bool widen(const struct profile *profile, struct grouping *grouping,
                  const struct grouping *at_least, size_t limit)
{
    int64_t span = MAX(rank_span_for(profile, limit), at_least->rank_span);
    int64_t wildcards = or_zero(MAX(grouping->node_wildcards, at_least->node_wildcards));

    while (table_count(&profile->nodes) > limit && wildcards < MAX_WILDCARDS &&
           !names_fit(&profile->nodes, wildcards, limit))
        wildcards++;

    bool coarser = span > grouping->rank_span || wildcards > grouping->node_wildcards;
    *grouping = (struct grouping){MAX(span, grouping->rank_span), wildcards};
    return coarser;
}

/* Counts new ranks and copies the outliers first, while their rows are still separate. */
static void regroup(struct profile *profile, const struct groups *at_least)
{
    struct groups *groups = &profile->groups;
    struct grouping before = groups->rows;

    count_new_members(profile);
    bool coarser = widen(profile, &groups->rows, &at_least->rows, GROUPS_MAX_ROWS);
    coarser |= widen(profile, &groups->series, &at_least->series, GROUPS_MAX_SERIES);

    outliers_update(profile, before.rank_span <= 1 && groups->rows.rank_span > 1,
                    before.node_wildcards <= 0 && groups->rows.node_wildcards > 0);
    for (size_t i = 0; coarser && i < PROFILE_TABLE_COUNT; i++)
        groups_rekey(profile, &profile->tables[i]);
}

void groups_apply(struct profile *profile)
{
    regroup(profile, &profile->groups);
}

/* Each takes on the grouping of the other. That may leave `a` coarser than `b`, hence the third. */
void groups_align(struct profile *a, struct profile *b)
{
    regroup(b, &a->groups);
    regroup(a, &b->groups);
    if (memcmp(&a->groups, &b->groups, sizeof a->groups) != 0)
        regroup(b, &a->groups);
}
