#include "lib/profile/profile.h"

DEFINE_RECORD(time_split, TIME_SPLIT_COLUMNS);
DEFINE_RECORD(rank_placement, RANK_PLACEMENT_COLUMNS);
DEFINE_RECORD(sleep_causes, SLEEP_CAUSE_COLUMNS);
DEFINE_RECORD(library_row, LIBRARY_COLUMNS);
DEFINE_RECORD(script_row, SCRIPT_COLUMNS);
DEFINE_RECORD(concurrency_row, CONCURRENCY_COLUMNS);

int64_t time_split_total_us(const struct time_split *time)
{
    int64_t total = NONE;

    COLUMNS_FOR_EACH (column, time_split_columns)
        value_add(&total, *(const int64_t *)column_value(column, time));
    return total;
}

static double library_weight(const void *row)
{
    return (double)((const struct library_row *)row)->cpu_us;
}

const struct table_spec libraries_spec = {
    .name = "libraries",
    .description = "Where the CPU time went, by library.",
    ROWS_OF(library_row),
    .limit = 64,
    .part_limit = 64,
    .weight = library_weight,
    .heaviest_first = true,
};

static double script_weight(const void *row)
{
    return (double)time_split_total_us(&((const struct script_row *)row)->time);
}

const struct table_spec scripts_spec = {
    .name = "scripts",
    .description = "What ran outside any rank, such as a batch script's own commands.",
    ROWS_OF(script_row),
    .limit = 64,
    .part_limit = 64,
    .weight = script_weight,
    .heaviest_first = true,
    .keys_never_recur = true,
};

static double concurrency_weight(const void *row)
{
    const struct concurrency_row *level = row;

    return (double)value_max(level->time_us, level->job_time_us);
}

/* Steps that ran side by side each saw only their own CPUs. */
static void count_steps_together(struct profile *profile)
{
    if (profile->steps.rows)
        TABLE_FOR_EACH (struct concurrency_row, level, &profile->concurrency)
            level->time_us = level->job_time_us;
}

const struct table_spec concurrency_spec = {
    .name = "concurrency",
    .description = "For how long 0, 1, 2 ... CPUs of a node were busy at once.",
    ROWS_OF(concurrency_row),
    .limit = 2048,
    .part_limit = 2048,
    .weight = concurrency_weight,
    .derive = count_steps_together,
};
