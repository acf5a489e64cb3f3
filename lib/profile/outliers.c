#include "lib/profile/outliers.h"

#include <sys/param.h>

#include "lib/profile/profile.h"
#include "lib/util/alloc.h"

enum {
    KEPT_BY_EACH_MEASURE = 4
};

/* A number in a row, and which end of its range stands out. */
struct measure {
    size_t offset;
    enum {
        LOWEST = -1,
        HIGHEST = 1,
    } end;
};

static const struct measure rank_measures[] = {
    {offsetof(struct rank_row, time.compute_us), HIGHEST},
    {offsetof(struct rank_row, time.compute_us), LOWEST},
    {offsetof(struct rank_row, time.file_io_us), HIGHEST},
    {offsetof(struct rank_row, time.cpu_wait_us), HIGHEST},
    {offsetof(struct rank_row, counters.usage.max_rss_bytes), HIGHEST},
    {offsetof(struct rank_row, counters.usage.write_bytes), HIGHEST},
};

static const struct measure node_measures[] = {
    {offsetof(struct node_row, counters.usage.cpu_user_us), HIGHEST},
    {offsetof(struct node_row, counters.usage.cpu_user_us), LOWEST},
    {offsetof(struct node_row, counters.net.retransmits), HIGHEST},
    {offsetof(struct node_row, stats.step.peak_memory_bytes), HIGHEST},
    {offsetof(struct node_row, stats.step.job_peak_memory_bytes), HIGHEST},
    {offsetof(struct node_row, stats.step.oom_kills), HIGHEST},
};

/* The most extreme rows so far, in order. */
struct top_rows {
    struct table *table;
    const struct measure *measure;
    struct row *rows[KEPT_BY_EACH_MEASURE];
    size_t count;
};

static int64_t measured(const struct measure *measure, const void *row)
{
    return *(const int64_t *)((const char *)row + measure->offset);
}

static bool is_more_extreme(const struct top_rows *top, const void *a, const void *b)
{
    int64_t of_a = measured(top->measure, a);
    int64_t of_b = measured(top->measure, b);

    if (of_a == of_b)
        return table_compare_keys(a, b, top->table) < 0;
    return (of_a > of_b) == (top->measure->end == HIGHEST);
}

static void top_rows_add(struct top_rows *top, struct row *row)
{
    size_t place = top->count;

    for (; place > 0 && is_more_extreme(top, row, top->rows[place - 1]); place--)
        if (place < KEPT_BY_EACH_MEASURE)
            top->rows[place] = top->rows[place - 1];
    if (place < KEPT_BY_EACH_MEASURE)
        top->rows[place] = row;
    top->count += top->count < KEPT_BY_EACH_MEASURE;
}

/* A row may be among them several times. */
struct extremes {
    struct row
        *rows[MAX(ARRAY_SIZE(rank_measures), ARRAY_SIZE(node_measures)) * KEPT_BY_EACH_MEASURE];
    size_t count;
};

static struct extremes find_extremes(struct table *table, const struct measure *measures,
                                     size_t measure_count)
{
    struct extremes extremes = {0};

    for (size_t m = 0; m < measure_count; m++) {
        struct top_rows top = {.table = table, .measure = &measures[m]};

        TABLE_FOR_EACH (struct row, row, table)
            if (known(measured(top.measure, row)))
                top_rows_add(&top, row);
        for (size_t i = 0; i < top.count; i++)
            if (!top.rows[i]->other)
                extremes.rows[extremes.count++] = top.rows[i];
    }
    return extremes;
}

static bool is_among(const struct extremes *extremes, const struct row *row)
{
    for (size_t i = 0; i < extremes->count; i++)
        if (extremes->rows[i] == row)
            return true;
    return false;
}

static void update(struct table *outliers, struct table *newly_grouped,
                   const struct measure *measures, size_t measure_count)
{
    struct extremes extremes = {0};

    if (newly_grouped)
        extremes = find_extremes(newly_grouped, measures, measure_count);
    for (size_t i = 0; i < extremes.count; i++)
        if (!table_find(outliers, extremes.rows[i]))
            table_insert(outliers, table_copy_row(newly_grouped, extremes.rows[i]));

    extremes = find_extremes(outliers, measures, measure_count);
    TABLE_FOR_EACH (struct row, row, outliers)
        if (!is_among(&extremes, row))
            table_remove(outliers, row);
    outliers->lossy = false;
}

void outliers_update(struct profile *profile, bool grouping_ranks, bool grouping_nodes)
{
    update(&profile->rank_outliers, grouping_ranks ? &profile->ranks : NULL, rank_measures,
           ARRAY_SIZE(rank_measures));
    update(&profile->node_outliers, grouping_nodes ? &profile->nodes : NULL, node_measures,
           ARRAY_SIZE(node_measures));
}
