/* Records found by their key columns. A table is bounded by folding its lightest rows into one
 * marked `other`, so its sums stay exact. Rows keep their addresses until one is folded
 * or moved. */
#pragma once

#include <uthash.h>

#include "lib/profile/record.h"

struct profile;

/* The start of every row. */
struct row {
    bool other;          /* the sum of the folded rows; its keys are null */
    bool lower_bound;    /* some of this row may be in `other`, or was not seen */
    int64_t folded_rows; /* how many went into `other`; a key counts once for each fold */
    UT_hash_handle hh;
};

#define DECLARE_ROW(name, COLUMNS) \
    struct name {                  \
        struct row row;            \
        COLUMNS(AS_MEMBER)         \
    };                             \
    const struct column *name##_columns(void)

/* Which of the profile's groupings applies to a table's RANK and NODE keys (groups.h). */
enum table_grouping {
    GROUPED_NEVER,
    GROUPED_AS_ROWS,
    GROUPED_AS_SERIES,
};

struct table_spec {
    const char *name;
    const char *description;
    record_type columns;
    size_t row_size;
    size_t limit;      /* rows in a profile */
    size_t part_limit; /* rows in a node's part */

    /* The heaviest rows are kept. */
    double (*weight)(const void *row);
    bool heaviest_first; /* otherwise rows are listed by key */
    /* Optional. Makes a light row's key less specific, which loses less than folding it. */
    void (*coarsen)(void *row);
    /* Optional. Fills DERIVED columns at profile_finish, here or elsewhere in the profile. */
    void (*derive)(struct profile *profile);

    enum table_grouping grouping;
    bool keys_never_recur; /* in another part; so folding makes no other row a lower bound */
    bool derived;          /* from other tables; so a merge empties it */
};

#define ROWS_OF(name) .columns = name##_columns, .row_size = sizeof(struct name)

struct table {
    const struct table_spec *spec;
    struct row *rows;
    bool lossy; /* rows have been folded or coarsened */
};

/* Visits every row, `other` too. The body may remove the row it is given. */
#define TABLE_FOR_EACH(row_type, each, table)                      \
    for (row_type *each = (row_type *)(table)->rows, *each##_next; \
         each && (each##_next = ((const struct row *)each)->hh.next, true); each = each##_next)

size_t table_count(const struct table *table);
/* NULL if nothing was folded. */
void *table_other(const struct table *table);

/* `key` is a row of which only the key columns are read. Set them all: a number left out of an
 * initialiser is 0, not NONE. With `row.other` set it names the `other` row. */
void *table_find(const struct table *table, const void *key);
/* The same, but adds the row if it is new, with its other columns null. */
void *table_row(struct table *table, const void *key);

/* A row in no table yet, with every column null. */
void *table_new_row(const struct table *table);
/* The same, and quicker for many: `blank` is an unchanged row from table_new_row. */
void *table_new_row_like(const struct table *table, const void *blank);
void *table_copy_row(const struct table *table, const void *row);
void table_free_row(const struct table *table, void *row);
/* Takes over a row that one of those made, merging it into the one with the same key if there is
 * one. Returns that. */
void *table_insert(struct table *table, void *row);
void table_remove(struct table *table, void *row);
void table_clear(struct table *table);

/* Adds a copy of each row of `from`, and takes on its `lossy`. */
void table_copy(struct table *into, const struct table *from);
/* Moves every row of `from`, which is left empty. */
void table_merge(struct table *into, struct table *from);
/* Lets `change` alter the key of each row but `other`, and merges the rows that then collide. */
void table_rekey(struct table *table, void (*change)(void *row, const void *context),
                 const void *context);
/* The same for some of its rows. */
void table_move_rows(struct table *table, void **rows, size_t count,
                     void (*change)(void *row, const void *context), const void *context);

/* Folds the table down to `limit` rows, and `other`. */
void table_trim(struct table *table, size_t limit);
/* Trims to the table's own limit once it is twice that: cheap enough to call after each new row. */
void table_bound(struct table *table);
/* Puts the rows in the order they are listed in, `other` last. */
void table_sort(struct table *table);
/* An array of the rows, for the caller to free. `compare` gets two rows; NULL keeps the order. */
void **table_sorted(const struct table *table, int (*compare)(const void *, const void *, void *),
                    void *context);
/* A comparison for table_sorted, whose context is the table. */
int table_compare_keys(const void *a, const void *b, void *table);
