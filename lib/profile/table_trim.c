/* A table's order, and how it is kept within bounds. */
#include <stdlib.h>

#include "lib/profile/table.h"
#include "lib/util/alloc.h"

struct ordering {
    int (*compare)(const void *, const void *, void *);
    void *context;
};

static int compare_pointed(const void *a, const void *b, void *context)
{
    const struct ordering *ordering = context;

    return ordering->compare(*(void *const *)a, *(void *const *)b, ordering->context);
}

void **table_sorted(const struct table *table, int (*compare)(const void *, const void *, void *),
                    void *context)
{
    void **rows = xcalloc(table_count(table), sizeof *rows);
    size_t count = 0;

    TABLE_FOR_EACH (struct row, row, table)
        rows[count++] = row;
    if (compare)
        qsort_r(rows, count, sizeof *rows, compare_pointed, &(struct ordering){compare, context});
    return rows;
}

static int other_last(const struct row *a, const struct row *b)
{
    return a->other - b->other;
}

int table_compare_keys(const void *a, const void *b, void *table)
{
    int order = other_last(a, b);

    COLUMNS_FOR_EACH (column, ((struct table *)table)->spec->columns)
        if (order == 0 && column->merge == MERGE_KEY)
            order = column_compare(column, a, b);
    return order;
}

static int compare_weights(const void *a, const void *b, void *table)
{
    const struct table_spec *spec = ((struct table *)table)->spec;
    double difference = spec->weight(b) - spec->weight(a);

    if (difference == 0 || other_last(a, b))
        return table_compare_keys(a, b, table);
    return difference > 0 ? 1 : -1;
}

void table_sort(struct table *table)
{
#define IN_ORDER(a, b) \
    (table->spec->heaviest_first ? compare_weights(a, b, table) : table_compare_keys(a, b, table))
    HASH_SORT(table->rows, IN_ORDER);
#undef IN_ORDER
}

static size_t count_without_other(const struct table *table)
{
    return table_count(table) - (table_other(table) != NULL);
}

static void coarsen_row(void *row, const void *spec)
{
    ((const struct table_spec *)spec)->coarsen(row);
}

static void fold_row(void *folded, const void *spec)
{
    struct row *row = folded;

    COLUMNS_FOR_EACH (column, ((const struct table_spec *)spec)->columns)
        if (column->merge == MERGE_KEY)
            column_clear(column, row);
    row->other = true;
    row->folded_rows = 1;
}

static void change_lightest(struct table *table, size_t spared,
                            void (*change)(void *row, const void *spec))
{
    void **rows = table_sorted(table, compare_weights, table);

    table_move_rows(table, rows + spared, table_count(table) - spared, change, table->spec);
    table->lossy = true;
    free(rows);
}

void table_trim(struct table *table, size_t limit)
{
    /* A quarter of the room is left for the coarser rows. */
    if (table->spec->coarsen && count_without_other(table) > limit)
        change_lightest(table, limit - limit / 4, coarsen_row);
    if (count_without_other(table) > limit)
        change_lightest(table, limit, fold_row);
}

void table_bound(struct table *table)
{
    if (table_count(table) > 2 * table->spec->limit)
        table_trim(table, table->spec->limit);
}
