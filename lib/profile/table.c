/* A table's index: finding, adding and moving rows. Its order and bounds are in table_trim.c. */
#include "lib/profile/table.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/buffer.h"

/* The bytes that identify a row: equal exactly when the keys are. */
static struct buffer encode_key(const struct table *table, const struct row *row)
{
    struct buffer key = {0};

    buffer_reserve(&key, 47);
    buffer_append(&key, &row->other, sizeof row->other);
    if (row->other)
        return key;
    COLUMNS_FOR_EACH (column, table->spec->columns) {
        if (column->merge != MERGE_KEY)
            continue;
        bool null = column_is_null(column, row);
        const void *value = column_value(column, row);

        buffer_append(&key, &null, sizeof null);
        if (!null && column->storage == STORAGE_TEXT)
            buffer_append(&key, *(char *const *)value, strlen(*(char *const *)value) + 1);
        else if (!null)
            buffer_append(&key, value, sizeof(int64_t));
    }
    return key;
}

static struct row *find_encoded(const struct table *table, const struct buffer *key)
{
    struct row *found;

    HASH_FIND(hh, table->rows, key->data, key->length, found);
    return found;
}

static void detach(struct table *table, struct row *row)
{
    HASH_DELETE(hh, table->rows, row);
    free((void *)row->hh.key);
}

size_t table_count(const struct table *table)
{
    return HASH_COUNT(table->rows);
}

void *table_find(const struct table *table, const void *key)
{
    struct buffer encoded = encode_key(table, key);
    struct row *found = find_encoded(table, &encoded);

    buffer_free(&encoded);
    return found;
}

void *table_other(const struct table *table)
{
    return table_find(table, &(struct row){.other = true});
}

void *table_new_row(const struct table *table)
{
    struct row *row = xcalloc(1, table->spec->row_size);

    record_init(table->spec->columns, row);
    return row;
}

void *table_copy_row(const struct table *table, const void *row)
{
    const struct row *original = row;
    struct row *copy = table_new_row(table);

    record_copy(table->spec->columns, copy, original);
    copy->other = original->other;
    copy->lower_bound = original->lower_bound;
    copy->folded_rows = original->folded_rows;
    return copy;
}

void table_free_row(const struct table *table, void *row)
{
    record_clear(table->spec->columns, row);
    free(row);
}

void *table_insert(struct table *table, void *row)
{
    struct row *added = row;
    struct buffer key = encode_key(table, added);
    struct row *found = find_encoded(table, &key);

    table->lossy |= added->other;
    if (!found) {
        HASH_ADD_KEYPTR(hh, table->rows, key.data, key.length, added);
        return added;
    }
    record_merge(table->spec->columns, found, added);
    found->lower_bound |= added->lower_bound;
    value_add(&found->folded_rows, added->folded_rows);
    table_free_row(table, added);
    buffer_free(&key);
    return found;
}

/* Whether a key that this table lacks may have been here before. */
static bool may_have_lost_keys(const struct table *table)
{
    return table->lossy && !table->spec->keys_never_recur;
}

void *table_row(struct table *table, const void *key)
{
    struct row *row = table_find(table, key);

    if (row)
        return row;
    row = table_new_row(table);
    row->other = ((const struct row *)key)->other;
    if (!row->other) {
        row->lower_bound = may_have_lost_keys(table);
        COLUMNS_FOR_EACH (column, table->spec->columns)
            if (column->merge == MERGE_KEY)
                column_copy(column, row, key);
    }
    return table_insert(table, row);
}

void table_remove(struct table *table, void *row)
{
    detach(table, row);
    table_free_row(table, row);
}

void table_clear(struct table *table)
{
    TABLE_FOR_EACH (struct row, row, table)
        table_remove(table, row);
    table->lossy = false;
}

/* Marks the rows of `table` that `partner` may have folded away. */
static void mark_unmatched(struct table *table, const struct table *partner)
{
    if (!may_have_lost_keys(partner))
        return;
    TABLE_FOR_EACH (struct row, row, table) {
        struct buffer key = {.data = (char *)row->hh.key, .length = row->hh.keylen};

        if (!row->other && !row->lower_bound)
            row->lower_bound = !find_encoded(partner, &key);
    }
}

void table_merge(struct table *into, struct table *from)
{
    mark_unmatched(into, from);
    mark_unmatched(from, into);
    into->lossy |= from->lossy;
    TABLE_FOR_EACH (struct row, row, from) {
        detach(from, row);
        table_insert(into, row);
    }
    from->lossy = false;
}

void table_move_rows(struct table *table, void **rows, size_t count,
                     void (*change)(void *row, const void *context), const void *context)
{
    /* All leave before any returns, or a new key could meet an old one that is yet to change. */
    for (size_t i = 0; i < count; i++)
        detach(table, rows[i]);
    for (size_t i = 0; i < count; i++) {
        if (!((struct row *)rows[i])->other)
            change(rows[i], context);
        table_insert(table, rows[i]);
    }
}

void table_rekey(struct table *table, void (*change)(void *row, const void *context),
                 const void *context)
{
    void **rows = table_sorted(table, NULL, NULL);

    table_move_rows(table, rows, table_count(table), change, context);
    free(rows);
}
