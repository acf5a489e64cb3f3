/* Profiles to JSON, a row at a time. */
#include <stdio.h>

#include "lib/profile/decimal.h"
#include "lib/profile/json.h"
#include "lib/util/alloc.h"

/* A part leaves out what a reader can do without: nulls, and percentiles. */
enum detail {
    SPARSE,
    FULL,
};

static struct json_object *encode_record(record_type type, const void *record, enum detail detail);

static void add(struct json_object *object, const char *name, struct json_object *value)
{
    json_object_object_add_ex(object, name, value,
                              JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_ADD_CONSTANT_KEY);
}

static struct json_object *encode_int(int64_t value)
{
    return known(value) ? json_object_new_int64(value) : NULL;
}

static struct json_object *encode_decimal(wide_sum value, int places)
{
    char text[DECIMAL_BYTES];
    const char *digits = decimal_format(value, places, text);

    return json_object_new_double_s(strtod(digits, NULL), digits);
}

/* The shortest text that reads back as the same double. */
static struct json_object *encode_real(double value)
{
    char text[32];

    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    return json_object_new_double_s(value, text);
}

static struct json_object *encode_ints(const int64_t *values, int64_t count)
{
    struct json_object *array = json_object_new_array_ext((int)count + 1);

    for (int64_t i = 0; i < count; i++)
        json_object_array_add(array, encode_int(values[i]));
    return array;
}

static struct json_object *encode_words(const struct words *words)
{
    struct json_object *array = json_object_new_array();

    for (size_t i = 0; i < words->count; i++)
        json_object_array_add(array, json_from_text(words->items[i]));
    return array;
}

static struct json_object *encode_histogram(const struct histogram *histogram, bool percentiles)
{
    struct json_object *object = json_object_new_object();
    int used = HISTOGRAM_BINS;

    while (used > 0 && histogram->bins[used - 1] == 0)
        used--;
    add(object, "count", encode_int(histogram->count));
    add(object, "sum",
        histogram->sum > INT64_MAX ? encode_decimal(histogram->sum, 0)
                                   : encode_int((int64_t)histogram->sum));
    add(object, "min", encode_int(histogram->min));
    add(object, "max", encode_int(histogram->max));
    add(object, "bins", encode_ints(histogram->bins, used));
    if (percentiles && histogram->count > 0) {
        add(object, "p50", encode_int(histogram_percentile(histogram, 50)));
        add(object, "p90", encode_int(histogram_percentile(histogram, 90)));
        add(object, "p99", encode_int(histogram_percentile(histogram, 99)));
    }
    return object;
}

static struct json_object *encode_series(const struct series *series)
{
    struct json_object *object = json_object_new_object();

    add(object, "start", encode_int(series->start_s));
    add(object, "width_s", encode_int(series->width_s));
    add(object, "values", encode_ints(series->values, series->length));
    return object;
}

static struct json_object *encode_number(enum column_type type, int64_t value)
{
    if (type == COLUMN_BOOL)
        return json_object_new_boolean(value != 0);
    if (type == COLUMN_SECONDS || type == COLUMN_TIME)
        return encode_decimal(value, 6);
    return encode_int(value);
}

static struct json_object *encode_column(const struct column *column, const void *record,
                                         enum detail detail)
{
    const void *value = column_value(column, record);

    if (column->type != COLUMN_WORDS && column->type != COLUMN_NESTED &&
        column_is_null(column, record))
        return NULL;
    switch (column->storage) {
    case STORAGE_NUMBER:
        return encode_number(column->type, *(const int64_t *)value);
    case STORAGE_REAL:
        return encode_real(*(const double *)value);
    case STORAGE_TEXT:
        return json_from_text(*(const char *const *)value);
    case STORAGE_WORDS:
        return encode_words(value);
    case STORAGE_HISTOGRAM:
        return encode_histogram(value, detail == FULL && column->type == COLUMN_HISTOGRAM);
    case STORAGE_SERIES:
        return encode_series(value);
    case STORAGE_RECORD:
        return encode_record(column->record, value, detail);
    }
    return NULL;
}

static void add_columns(struct json_object *object, record_type type, const void *record,
                        enum detail detail)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->type == COLUMN_INLINE)
            add_columns(object, column->record, column_value(column, record), detail);
        else if (detail == FULL || !column_is_null(column, record))
            add(object, column->name, encode_column(column, record, detail));
    }
}

static struct json_object *encode_record(record_type type, const void *record, enum detail detail)
{
    struct json_object *object = allocated(json_object_new_object());

    add_columns(object, type, record, detail);
    return object;
}

struct json_object *record_to_json(record_type type, const void *record)
{
    return encode_record(type, record, FULL);
}

struct json_object *column_to_json(const struct column *column, const void *record)
{
    return encode_column(column, record, FULL);
}

static struct json_object *encode_row(const struct table *table, const struct row *row,
                                      enum detail detail)
{
    struct json_object *object = encode_record(table->spec->columns, row, detail);

    if (row->other) {
        add(object, "other", json_object_new_boolean(true));
        add(object, "folded_rows", encode_int(row->folded_rows));
    }
    if (row->lower_bound)
        add(object, "lower_bound", json_object_new_boolean(true));
    return object;
}

static void write_table(const struct table *table, enum detail detail, struct buffer *out)
{
    if (detail == SPARSE && !table->rows)
        return;
    buffer_printf(out, ",\n\"%s\":[", table->spec->name);
    TABLE_FOR_EACH (const struct row, row, table) {
        buffer_puts(out, row == table->rows ? "\n" : ",\n");
        json_append(out, encode_row(table, row, detail));
    }
    buffer_puts(out, "]");
}

/* Returns the table that takes the most room and can still shrink, if any. */
static struct table *write_profile(struct profile *profile, enum detail detail, struct buffer *out)
{
    struct table *largest = NULL;
    size_t largest_bytes = 0;

    /* The object is reopened, for the tables to follow. */
    json_append(out, encode_record(profile_columns, profile, detail));
    buffer_set_length(out, out->length - 1);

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
