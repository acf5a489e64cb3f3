#include "lib/profile/profile.h"

DEFINE_RECORD(time_split, TIME_SPLIT_COLUMNS);
DEFINE_RECORD(rank_placement, RANK_PLACEMENT_COLUMNS);
DEFINE_RECORD(library_row, LIBRARY_COLUMNS);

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
