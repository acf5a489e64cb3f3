#include "lib/profile/outliers.h"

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
    {offsetof(struct node_row, stats.step.oom_kills), HIGHEST},
};

struct contest {
    struct table *table;
    const struct measure *measure;
};

static int64_t measured(const struct measure *measure, const void *row)
{
    return *(const int64_t *)((const char *)row + measure->offset);
}

static int most_extreme_first(const void *a, const void *b, void *context)
{
    const struct contest *contest = context;
    int64_t of_a = measured(contest->measure, a);
    int64_t of_b = measured(contest->measure, b);

    if (of_a == of_b)
        return table_compare_keys(a, b, contest->table);
    if (!known(of_a) || !known(of_b))
        return known(of_a) ? -1 : 1;
    return of_a > of_b ? -contest->measure->end : contest->measure->end;
}

static void copy_extremes(struct table *into, struct table *from, const struct measure *measures,
                          size_t measure_count)
{
    for (size_t m = 0; m < measure_count; m++) {
        void **rows = table_sorted(from, most_extreme_first, &(struct contest){from, &measures[m]});

        for (size_t i = 0; i < table_count(from) && i < KEPT_BY_EACH_MEASURE; i++) {
            const struct row *row = rows[i];

            if (!row->other && known(measured(&measures[m], row)) && !table_find(into, row))
                table_insert(into, table_copy_row(from, row));
        }
        free(rows);
    }
}

static void update(struct table *outliers, struct table *newly_grouped,
                   const struct measure *measures, size_t measure_count)
{
    struct table kept = {.spec = outliers->spec};

    if (newly_grouped)
        copy_extremes(outliers, newly_grouped, measures, measure_count);
    if (!outliers->rows)
        return;
    copy_extremes(&kept, outliers, measures, measure_count);
    table_clear(outliers);
    *outliers = kept;
}

void outliers_update(struct profile *profile, bool grouping_ranks, bool grouping_nodes)
{
    update(&profile->rank_outliers, grouping_ranks ? &profile->ranks : NULL, rank_measures,
           ARRAY_SIZE(rank_measures));
    update(&profile->node_outliers, grouping_nodes ? &profile->nodes : NULL, node_measures,
           ARRAY_SIZE(node_measures));
}
