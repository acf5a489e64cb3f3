/* Finding, adding and moving a table's rows by their keys. Their weights are for table_trim.c. */
#include "lib/profile/table.h"

#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"

/* Each link of a chain is a cache miss, so the index grows sooner than uthash would have it. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 5U

enum {
    CACHE_LINE_BYTES = 64,
    KEY_ROOM = 104, /* bytes after each row for its encoded key; a longer one is allocated */
};

/* The bytes that identify a row: equal exactly when the keys are. */
struct encoded_key {
    char *bytes;
    size_t length;
    unsigned hash;
    char room[256]; /* holds all but long keys, so that a look-up need not allocate */
};

static inline void key_append(struct encoded_key *key, const void *bytes, size_t length)
{
    if (key->length + length > sizeof key->room) {
        bool in_room = key->bytes == key->room;

        key->bytes = xreallocarray(in_room ? NULL : key->bytes, key->length + length, 1);
        if (in_room)
            memcpy(key->bytes, key->room, key->length);
    }
    memcpy(key->bytes + key->length, bytes, length);
    key->length += length;
}

static inline void key_append_column(struct encoded_key *key, const struct column *column,
                                     const struct row *row)
{
    bool null = column_is_null(column, row);
    const void *value = column_value(column, row);

    key_append(key, &null, sizeof null);
    if (!null && column->storage == STORAGE_TEXT)
        key_append(key, *(char *const *)value, strlen(*(char *const *)value) + 1);
    else if (!null)
        key_append(key, value, sizeof(int64_t));
}

static void key_encode(struct encoded_key *key, const struct table *table, const struct row *row)
{
    key->bytes = key->room;
    key->length = 0;
    key_append(key, &row->other, sizeof row->other);
    if (!row->other)
        KEYS_FOR_EACH (column, table->spec->columns)
            key_append_column(key, column, row);
    HASH_VALUE(key->bytes, key->length, key->hash);
}

static void key_free(struct encoded_key *key)
{
    if (key->bytes != key->room)
        free(key->bytes);
}

static struct row *find_encoded(const struct table *table, const struct encoded_key *key)
{
    struct row *found;

    HASH_FIND_BYHASHVALUE(hh, table->rows, key->bytes, key->length, key->hash, found);
    return found;
}

/* The row with the key that `row` has, or had, in another table. */
static struct row *find_same_key(const struct table *table, const struct row *row)
{
    struct row *found;

    HASH_FIND_BYHASHVALUE(hh, table->rows, row->hh.key, row->hh.keylen, row->hh.hashv, found);
    return found;
}

static void *store_key(const struct table *table, struct row *row, const struct encoded_key *key)
{
    if (key->length > KEY_ROOM)
        return xmemdup(key->bytes, key->length);
    return memcpy((char *)row + table->spec->row_size, key->bytes, key->length);
}

static void free_stored_key(struct row *row)
{
    if (row->hh.keylen > KEY_ROOM)
        free((void *)row->hh.key);
}

static void detach(struct table *table, struct row *row)
{
    HASH_DELETE(hh, table->rows, row);
    free_stored_key(row);
}

size_t table_count(const struct table *table)
{
    return HASH_COUNT(table->rows);
}

void *table_find(const struct table *table, const void *key)
{
    struct encoded_key encoded;

    key_encode(&encoded, table, key);
    struct row *found = find_encoded(table, &encoded);
    key_free(&encoded);
    return found;
}

void *table_other(const struct table *table)
{
    return table_find(table, &(struct row){.other = true});
}

static struct row *allocate_row(const struct table *table)
{
    return allocated(malloc(table->spec->row_size + KEY_ROOM));
}

void *table_new_row(const struct table *table)
{
    struct row *row = allocate_row(table);

    *row = (struct row){0};
    record_init(table->spec->columns, row);
    return row;
}

void *table_new_row_like(const struct table *table, const void *blank)
{
    return memcpy(allocate_row(table), blank, table->spec->row_size);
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
    record_release(table->spec->columns, row);
    free(row);
}

static void merge_into(const struct table *table, struct row *kept, struct row *added)
{
    record_merge(table->spec->columns, kept, added);
    kept->lower_bound |= added->lower_bound;
    value_add(&kept->folded_rows, added->folded_rows);
    table_free_row(table, added);
}

void *table_insert(struct table *table, void *row)
{
    struct row *added = row;
    struct encoded_key key;

    key_encode(&key, table, added);
    struct row *found = find_encoded(table, &key);
    table->lossy |= added->other;
    if (found) {
        merge_into(table, found, added);
    } else {
        void *bytes = store_key(table, added, &key);

        HASH_ADD_KEYPTR_BYHASHVALUE(hh, table->rows, bytes, key.length, key.hash, added);
    }
    key_free(&key);
    return found ? found : added;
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
        KEYS_FOR_EACH (column, table->spec->columns)
            column_copy(column, row, key);
    }
    return table_insert(table, row);
}

void table_copy(struct table *into, const struct table *from)
{
    TABLE_FOR_EACH (const struct row, row, from)
        table_insert(into, table_copy_row(from, row));
    into->lossy = from->lossy;
}

void table_remove(struct table *table, void *row)
{
    detach(table, row);
    table_free_row(table, row);
}

/* Empties the table at once. Returns its rows, with their keys, good only for TABLE_FOR_EACH. */
static struct table drop_index(struct table *table)
{
    struct table rows = *table;

    HASH_CLEAR(hh, table->rows);
    return rows;
}

void table_clear(struct table *table)
{
    struct table leaving = drop_index(table);

    TABLE_FOR_EACH (struct row, row, &leaving) {
        free_stored_key(row);
        table_free_row(table, row);
    }
    table->lossy = false;
}

/* Marks the rows of `table` that `partner` may have folded away. */
static void mark_unmatched(struct table *table, const struct table *partner)
{
    if (!may_have_lost_keys(partner))
        return;
    TABLE_FOR_EACH (struct row, row, table)
        if (!row->other && !row->lower_bound)
            row->lower_bound = !find_same_key(partner, row);
}

/* The row takes its encoded key along. With `may_be_lost`, `into` may have folded that key away. */
static void move_row(struct table *into, struct row *row, bool may_be_lost)
{
    struct row *found = find_same_key(into, row);
    UT_hash_handle was = row->hh;

    if (found) {
        free_stored_key(row);
        merge_into(into, found, row);
    } else {
        row->lower_bound |= may_be_lost && !row->other;
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, into->rows, was.key, was.keylen, was.hashv, row);
    }
}

void table_merge(struct table *into, struct table *from)
{
    bool may_be_lost = may_have_lost_keys(into);

    mark_unmatched(into, from);
    into->lossy |= from->lossy;
    from->lossy = false;
    if (!into->rows && !may_be_lost) {
        into->rows = from->rows;
        from->rows = NULL;
    }

    struct table leaving = drop_index(from);
    TABLE_FOR_EACH (struct row, row, &leaving)
        move_row(into, row, may_be_lost);
}

/* Rows are large and scattered, so merging them is mostly waiting for memory. */
static void prefetch_row(const struct table *table, const void *row)
{
    for (size_t offset = 0; offset < table->spec->row_size; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)row + offset);
}

void table_move_rows(struct table *table, void **rows, size_t count,
                     void (*change)(void *row, const void *context), const void *context)
{
    struct row *other = NULL;

    /* Detach them all first, or a changed key could collide with one that has yet to change. */
    for (size_t i = 0; i < count; i++)
        detach(table, rows[i]);
    for (size_t i = 0; i < count; i++) {
        struct row *row = rows[i];

        if (i + 1 < count)
            prefetch_row(table, rows[i + 1]);
        if (!row->other)
            change(row, context);
        if (!row->other)
            table_insert(table, row);
        else if (other)
            merge_into(table, other, row);
        else
            other = table_insert(table, row);
    }
}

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

int table_compare_keys(const void *a, const void *b, void *table)
{
    int order = ((const struct row *)a)->other - ((const struct row *)b)->other;

    KEYS_FOR_EACH (column, ((struct table *)table)->spec->columns)
        if (order == 0)
            order = column_compare(column, a, b);
    return order;
}

void table_rekey(struct table *table, void (*change)(void *row, const void *context),
                 const void *context)
{
    void **rows = table_sorted(table, NULL, NULL);

    table_move_rows(table, rows, table_count(table), change, context);
    free(rows);
}
