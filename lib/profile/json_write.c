/* Profiles to JSON, straight from their structs. */
#include <inttypes.h>
#include <string.h>

#include "lib/profile/json.h"
#include "lib/profile/json_values.h"

enum detail {
    SCALARS, /* as SPARSE, without histograms */
    SPARSE,  /* a part leaves out what a reader can do without: nulls, and percentiles */
    FULL,
};

static void write_record(record_type type, const void *record, enum detail detail,
                         struct buffer *out);

static void write_column(const struct column *column, const void *record, enum detail detail,
                         struct buffer *out)
{
    const void *value = column_value(column, record);

    if (column->type != COLUMN_WORDS && column->type != COLUMN_NESTED &&
        column_is_null(column, record))
        buffer_puts(out, "null");
    else if (column->record)
        write_record(column->record, value, detail, out);
    else
        value_write_json(column, value, detail == FULL, out);
}

/* Begins a member of the object that `out` ends in. */
static void write_name(const char *name, struct buffer *out)
{
    size_t length = strlen(name);
    char *at = buffer_reserve(out, length + strlen(",\"\":"));

    if (at[-1] != '{')
        *at++ = ',';
    *at++ = '"';
    at = stpcpy(mempcpy(at, name, length), "\":");
    buffer_set_length(out, (size_t)(at - out->data));
}

static bool is_left_out(const struct column *column, const void *record, enum detail detail)
{
    return (detail == SCALARS && column->storage == STORAGE_HISTOGRAM) ||
           (detail != FULL && column_is_null(column, record));
}

static void write_members(record_type type, const void *record, enum detail detail,
                          struct buffer *out)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->type == COLUMN_INLINE) {
            write_members(column->record, column_value(column, record), detail, out);
        } else if (!is_left_out(column, record, detail)) {
            write_name(column->name, out);
            write_column(column, record, detail, out);
        }
    }
}

static void write_record(record_type type, const void *record, enum detail detail,
                         struct buffer *out)
{
    buffer_puts(out, "{");
    write_members(type, record, detail, out);
    buffer_puts(out, "}");
}

void record_write_scalars(record_type type, const void *record, struct buffer *out)
{
    write_record(type, record, SCALARS, out);
}

/* Frees the text. */
static struct json_object *tree_of(struct buffer *text)
{
    struct json_object *tree;
    struct error ignored;

    json_parse((struct json_slice){text->data, text->length}, &tree, &ignored);
    buffer_free(text);
    return tree;
}

struct json_object *record_to_json(record_type type, const void *record)
{
    struct buffer text = {0};

    write_record(type, record, FULL, &text);
    return tree_of(&text);
}

struct json_object *column_to_json(const struct column *column, const void *record)
{
    struct buffer text = {0};

    /* As text, a whole one would read back as an integer. */
    if (column->storage == STORAGE_REAL && !column_is_null(column, record))
        return json_object_new_double(*(const double *)column_value(column, record));
    write_column(column, record, FULL, &text);
    return tree_of(&text);
}

static void write_row(const struct table *table, const struct row *row, enum detail detail,
                      struct buffer *out)
{
    buffer_puts(out, "{");
    write_members(table->spec->columns, row, detail, out);
    if (row->other) {
        write_name("other", out);
        buffer_printf(out, "true,\"folded_rows\":%" PRId64, row->folded_rows);
    }
    if (row->lower_bound) {
        write_name("lower_bound", out);
        buffer_puts(out, "true");
    }
    buffer_puts(out, "}");
}

static void write_table(const struct table *table, enum detail detail, struct buffer *out)
{
    if (detail == SPARSE && !table->rows)
        return;
    buffer_printf(out, ",\n\"%s\":[", table->spec->name);
    TABLE_FOR_EACH (const struct row, row, table) {
        buffer_puts(out, row == table->rows ? "\n" : ",\n");
        write_row(table, row, detail, out);
    }
    buffer_puts(out, "]");
}

/* Returns the table that takes the most room and can still shrink, if any. */
static struct table *write_profile(struct profile *profile, enum detail detail, struct buffer *out)
{
    struct table *largest = NULL;
    size_t largest_bytes = 0;

    buffer_puts(out, "{");
    write_members(profile_columns, profile, detail, out);
    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++) {
        struct table *table = &profile->tables[i];
        size_t start = out->length;

        write_table(table, detail, out);
        if (table_count(table) > 1 && !table->spec->derived &&
            out->length - start > largest_bytes) {
            largest = table;
            largest_bytes = out->length - start;
        }
    }
    buffer_puts(out, "}\n");
    return largest;
}

static void write_within(struct profile *profile, void (*finish)(struct profile *), size_t limit,
                         enum detail detail, struct buffer *out)
{
    for (size_t start = out->length;; buffer_set_length(out, start)) {
        finish(profile);

        struct table *largest = write_profile(profile, detail, out);
        if (out->length - start < limit || !largest)
            return;
        table_trim(largest, (table_count(largest) - 1) / 2);
    }
}

void profile_write_json(struct profile *profile, struct buffer *out)
{
    write_within(profile, profile_finish, PROFILE_MAX_JSON_BYTES, FULL, out);
}

void profile_write_part(struct profile *profile, struct buffer *out)
{
    write_within(profile, profile_finish_part, PART_MAX_JSON_BYTES, SPARSE, out);
}
