/* Orders a table's rows by weight, and folds the lightest to keep it within bounds. */
#include <math.h>
#include <stdlib.h>

#include "lib/profile/table.h"
#include "lib/util/alloc.h"

enum {
    MAX_PARTITIONS = 12
};

struct weighed_row {
    double weight;
    struct row *row;
};

static int heaviest_first(const void *first, const void *second, void *table)
{
    const struct weighed_row *a = first, *b = second;

    if (a->weight == b->weight)
        return table_compare_keys(a->row, b->row, table);
    return a->weight < b->weight ? 1 : -1;
}

static void swap(struct weighed_row *a, struct weighed_row *b)
{
    struct weighed_row was = *a;

    *a = *b;
    *b = was;
}

/* Puts the middle row in its place, with the heavier ones before it, and returns that place. */
static size_t partition(struct table *table, struct weighed_row *rows, size_t count)
{
    struct weighed_row *pivot = &rows[count - 1];
    size_t place = 0;

    swap(&rows[count / 2], pivot);
    for (struct weighed_row *row = rows; row < pivot; row++)
        if (heaviest_first(row, pivot, table) < 0)
            swap(row, &rows[place++]);
    swap(&rows[place], pivot);
    return place;
}

/* Brings the `wanted` heaviest to the front, in any order. A sort finishes what a few partitions
 * leave, so that no order of rows can make it slow. */
static void select_heaviest(struct table *table, struct weighed_row *rows, size_t count,
                            size_t wanted)
{
    for (int round = 0; round < MAX_PARTITIONS && wanted > 0 && wanted < count; round++) {
        size_t place = partition(table, rows, count);

        if (place >= wanted) {
            count = place;
        } else {
            rows += place + 1;
            count -= place + 1;
            wanted -= place + 1;
        }
    }
    if (wanted > 0 && wanted < count)
        qsort_r(rows, count, sizeof *rows, heaviest_first, table);
}

/* As table_sorted, with the `kept` heaviest first, and never `other` among them. Each row is
 * weighed once, not at each comparison. */
static void **split_by_weight(struct table *table, size_t kept)
{
    struct weighed_row *weighed = xreallocarray(NULL, table_count(table), sizeof *weighed);
    void **rows = xreallocarray(NULL, table_count(table), sizeof *rows);
    size_t count = 0;

    TABLE_FOR_EACH (struct row, row, table)
        weighed[count++] =
            (struct weighed_row){row->other ? -INFINITY : table->spec->weight(row), row};
    select_heaviest(table, weighed, count, kept);
    for (size_t i = 0; i < count; i++)
        rows[i] = weighed[i].row;
    free(weighed);
    return rows;
}

static int compare_listed(struct row *a, struct row *b, struct table *table)
{
    const struct table_spec *spec = table->spec;

    if (!spec->heaviest_first || a->other != b->other)
        return table_compare_keys(a, b, table);
    return heaviest_first(&(struct weighed_row){spec->weight(a), a},
                          &(struct weighed_row){spec->weight(b), b}, table);
}

void table_sort(struct table *table)
{
#define IN_ORDER(a, b) compare_listed(a, b, table)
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

    KEYS_FOR_EACH (column, ((const struct table_spec *)spec)->columns)
        column_clear(column, row);
    row->other = true;
    row->folded_rows = 1;
}

static void change_lightest(struct table *table, size_t kept,
                            void (*change)(void *row, const void *spec))
{
    void **rows = split_by_weight(table, kept);

    table_move_rows(table, rows + kept, table_count(table) - kept, change, table->spec);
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
