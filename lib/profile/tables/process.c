#include "lib/profile/profile.h"
#include "lib/util/text.h"

DEFINE_RECORD(usage_counters, USAGE_COUNTER_COLUMNS);
DEFINE_RECORD(counters, COUNTER_COLUMNS);
DEFINE_RECORD(totals, TOTALS_COLUMNS);
DEFINE_RECORD(node_row, NODE_COLUMNS);
DEFINE_RECORD(launch_row, LAUNCH_COLUMNS);
DEFINE_RECORD(rank_row, RANK_COLUMNS);
DEFINE_RECORD(process_row, PROCESS_COLUMNS);
DEFINE_RECORD(series_row, SERIES_COLUMNS);

int64_t counters_cpu_us(const struct counters *counters)
{
    return value_sum(counters->usage.cpu_user_us, counters->usage.cpu_system_us);
}

/* Roughly microseconds of work, so that a process busy in any one way is kept. */
static double counters_weight(const struct counters *counters)
{
    const struct usage_counters *usage = &counters->usage;
    const struct net_counters *net = &counters->net;
    double bytes = (double)value_sum(usage->read_bytes, usage->write_bytes) +
                   (double)value_sum(net->tcp_tx_bytes, net->tcp_rx_bytes);
    double events = (double)value_sum(value_sum(net->connects, net->accepts), net->retransmits);

    return (double)counters_cpu_us(counters) + (double)counters->calls.syscalls + bytes / 1000 +
           100 * events;
}

static double node_weight(const void *row)
{
    return counters_weight(&((const struct node_row *)row)->counters);
}

static double rank_weight(const void *row)
{
    return counters_weight(&((const struct rank_row *)row)->counters);
}

static double process_weight(const void *row)
{
    return counters_weight(&((const struct process_row *)row)->counters);
}

static double launch_weight(const void *row)
{
    const struct launch_row *launch = row;

    return (double)launch->size * (double)(launch->end_us - launch->start_us);
}

/* Metrics have different units, so only the scope says which rows matter most. */
static double series_weight(const void *row)
{
    const struct series_row *series = row;

    return series->mount ? 2 : series->node ? 1 : known(series->rank) ? 0 : 3;
}

static void process_by_name_only(void *row)
{
    struct process_row *process = row;

    text_set(&process->node, NULL);
    process->pid = process->start_us = NONE;
}

/* Sums of different metrics mean nothing, so the light rows go rather than fold. */
static void drop_folded_series(struct profile *profile)
{
    struct series_row *other = table_other(&profile->series);

    if (!other)
        return;
    table_remove(&profile->series, other);
    words_add(&profile->quality.blind_spots, "Some ranks or nodes are left out of the series.");
}

const struct table_spec nodes_spec = {
    .name = "nodes",
    .description = "Each node, or groups of nodes beyond 1,024.",
    ROWS_OF(node_row),
    .limit = GROUPS_MAX_ROWS,
    .part_limit = GROUPS_MAX_ROWS,
    .weight = node_weight,
    .grouping = GROUPED_AS_ROWS,
};

const struct table_spec node_outliers_spec = {
    .name = "node_outliers",
    .description =
        "Where nodes are grouped, the ones that stand out; they are in their groups too.",
    ROWS_OF(node_row),
    .limit = GROUPS_MAX_ROWS,
    .part_limit = GROUPS_MAX_ROWS,
    .weight = node_weight,
};

const struct table_spec launches_spec = {
    .name = "launches",
    .description = "Each launch, with distributions over all of its ranks.",
    ROWS_OF(launch_row),
    .limit = 512,
    .part_limit = 256,
    .weight = launch_weight,
};

const struct table_spec ranks_spec = {
    .name = "ranks",
    .description = "Each rank, or groups of ranks in a launch beyond 1,024.",
    ROWS_OF(rank_row),
    .limit = 2 * GROUPS_MAX_ROWS,
    .part_limit = GROUPS_MAX_ROWS,
    .weight = rank_weight,
    .grouping = GROUPED_AS_ROWS,
    .keys_never_recur = true,
};

const struct table_spec rank_outliers_spec = {
    .name = "rank_outliers",
    .description =
        "Where ranks are grouped, the ones that stand out; they are in their groups too.",
    ROWS_OF(rank_row),
    .limit = GROUPS_MAX_ROWS,
    .part_limit = GROUPS_MAX_ROWS,
    .weight = rank_weight,
};

const struct table_spec processes_spec = {
    .name = "processes",
    .description = "The busiest processes, then the rest by name.",
    ROWS_OF(process_row),
    .limit = 1024,
    .part_limit = 256,
    .weight = process_weight,
    .heaviest_first = true,
    .coarsen = process_by_name_only,
    .keys_never_recur = true,
};

const struct table_spec series_spec = {
    .name = "series",
    .description = "Amounts over time. Ranks and nodes are grouped beyond 64.",
    ROWS_OF(series_row),
    .limit = 3072,
    .part_limit = 1024,
    .weight = series_weight,
    .derive = drop_folded_series,
    .grouping = GROUPED_AS_SERIES,
};
