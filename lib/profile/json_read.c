/* JSON to profiles, a row at a time. The text is untrusted: whatever is accepted here is safe to
 * merge, finish and write. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/profile/decimal.h"
#include "lib/profile/json.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

enum {
    MAX_VALUE_BYTES = 1 << 20, /* of one row or field, which json-c holds as a tree */
    MAX_TEXT_BYTES = 1 << 16,
};

#define MAX_SERIES_S (INT64_MAX / US_PER_S)

static int expected(struct error *error, const char *what)
{
    return error_set(error, "expected %s", what);
}

static struct json_object *member(struct json_object *object, const char *name)
{
    return json_object_object_get(object, name);
}

static bool is_number(struct json_object *value)
{
    return json_object_is_type(value, json_type_int) ||
           json_object_is_type(value, json_type_double);
}

static bool decode_decimal(struct json_object *value, int places, wide_sum max, wide_sum *number)
{
    return is_number(value) && decimal_parse(json_object_get_string(value), places, max, number);
}

static bool decode_int(struct json_object *value, int64_t *number)
{
    *number = json_object_get_int64(value);
    return json_object_is_type(value, json_type_int) && *number >= 0 &&
           json_object_get_uint64(value) <= INT64_MAX;
}

static bool decode_int_or_null(struct json_object *value, int64_t *number)
{
    *number = NONE;
    return !value || decode_int(value, number);
}

static bool decode_ints(struct json_object *array, int64_t *values, size_t max_count)
{
    if (!json_object_is_type(array, json_type_array) || json_object_array_length(array) > max_count)
        return false;
    for (size_t i = 0; i < json_object_array_length(array); i++)
        if (!decode_int(json_object_array_get_idx(array, i), &values[i]))
            return false;
    return true;
}

static int decode_number(enum column_type type, struct json_object *value, int64_t *number,
                         struct error *error)
{
    wide_sum microseconds;

    if (type == COLUMN_BOOL) {
        *number = json_object_get_boolean(value);
        return json_object_is_type(value, json_type_boolean) ? 0 : expected(error, "true or false");
    }
    if (type != COLUMN_SECONDS && type != COLUMN_TIME)
        return decode_int(value, number) ? 0 : expected(error, "a whole number, 0 or more");
    if (!decode_decimal(value, 6, INT64_MAX, &microseconds))
        return expected(error, "seconds, 0 or more");
    *number = (int64_t)microseconds;
    return 0;
}

static int decode_real(struct json_object *value, double *real, struct error *error)
{
    *real = json_object_get_double(value);
    return is_number(value) && isfinite(*real) ? 0 : expected(error, "a number");
}

static bool is_text(struct json_object *value)
{
    return json_object_is_type(value, json_type_string) &&
           json_object_get_string_len(value) <= MAX_TEXT_BYTES;
}

static int decode_text(const struct column *column, struct json_object *value, const char **text,
                       struct error *error)
{
    if (!is_text(value))
        return expected(error, "text of at most 64 KiB");
    *text = json_to_text(value);
    if (column->type == COLUMN_CHOICE && column_choice(column, *text) < 0)
        return expected(error, column->unit);
    return 0;
}

static int decode_words(struct json_object *array, struct words *words, struct error *error)
{
    if (!json_object_is_type(array, json_type_array))
        return expected(error, "a list of text");
    for (size_t i = 0; i < json_object_array_length(array); i++) {
        if (!is_text(json_object_array_get_idx(array, i)))
            return expected(error, "a list of text");

        char *word = json_to_text(json_object_array_get_idx(array, i));
        words_add(words, word);
        free(word);
    }
    return 0;
}

static int decode_histogram(struct json_object *object, struct histogram *histogram,
                            size_t max_bins, struct error *error)
{
    bool valid = decode_int(member(object, "count"), &histogram->count) &&
                 decode_decimal(member(object, "sum"), 0, WIDE_SUM_MAX, &histogram->sum) &&
                 decode_int_or_null(member(object, "min"), &histogram->min) &&
                 decode_int_or_null(member(object, "max"), &histogram->max) &&
                 decode_ints(member(object, "bins"), histogram->bins, max_bins);

    return valid ? 0 : expected(error, "a histogram: count, sum, min, max and bins");
}

static int decode_series(struct json_object *object, struct series *series, struct error *error)
{
    struct json_object *values = member(object, "values");
    bool valid = decode_int(member(object, "start"), &series->start_s) &&
                 decode_int(member(object, "width_s"), &series->width_s) &&
                 decode_ints(values, series->values, SERIES_SLOTS) &&
                 series->start_s <= MAX_SERIES_S && series->width_s <= MAX_SERIES_S &&
                 __builtin_popcountll((uint64_t)series->width_s) == 1 &&
                 series->start_s % series->width_s == 0 && json_object_array_length(values) > 0;

    if (!valid)
        return expected(error,
                        "a series: values, a power of two in width_s, a start aligned to it");
    series->length = (int64_t)json_object_array_length(values);
    return 0;
}

static int decode_column(const struct column *column, void *into, struct json_object *value,
                         struct error *error)
{
    switch (column->storage) {
    case STORAGE_NUMBER:
        return decode_number(column->type, value, into, error);
    case STORAGE_REAL:
        return decode_real(value, into, error);
    case STORAGE_TEXT:
        return decode_text(column, value, into, error);
    case STORAGE_WORDS:
        return decode_words(value, into, error);
    case STORAGE_HISTOGRAM:
        return decode_histogram(value, into,
                                column->type == COLUMN_SIZES ? SIZE_BINS : HISTOGRAM_BINS, error);
    case STORAGE_SERIES:
        return decode_series(value, into, error);
    case STORAGE_RECORD:
        return record_from_json(column->record, into, value, error);
    }
    return 0;
}

int column_from_json(const struct column *column, void *record, struct json_object *value,
                     struct error *error)
{
    column_clear(column, record);
    if (!value || decode_column(column, column_value(column, record), value, error) == 0)
        return 0;
    column_clear(column, record);
    return error_prefix(error, "%s", column->name);
}

int record_from_json(record_type type, void *record, struct json_object *object,
                     struct error *error)
{
    if (!json_object_is_type(object, json_type_object))
        return expected(error, "an object");
    json_object_object_foreach (object, name, value) {
        void *holder = record;
        const struct column *column = column_find(type, name, &holder);

        if (column && column_from_json(column, holder, value, error) < 0)
            return -1;
    }
    return 0;
}

static int parse_piece(struct json_slice text, struct json_object **value, struct error *error)
{
    *value = NULL;
    if (text.length > MAX_VALUE_BYTES)
        return error_set(error, "longer than the limit of %d bytes", MAX_VALUE_BYTES);
    return json_parse(text, value, error);
}

struct table_reader {
    struct table *table;
    size_t index;
};

static int decode_row(struct table *table, struct json_object *object, struct error *error)
{
    struct row *row = table_new_row(table);

    if (record_from_json(table->spec->columns, row, object, error) < 0) {
        table_free_row(table, row);
        return -1;
    }
    row->other = json_object_get_boolean(member(object, "other"));
    row->lower_bound = json_object_get_boolean(member(object, "lower_bound"));
    row->folded_rows = or_zero(json_object_get_int64(member(object, "folded_rows")));
    table_insert(table, row);
    table_bound(table);
    return 0;
}

static int read_row(const char *name, struct json_slice text, void *context, struct error *error)
{
    struct table_reader *reader = context;
    struct json_object *object;
    int status = parse_piece(text, &object, error);

    (void)name;
    if (status == 0)
        status = decode_row(reader->table, object, error);
    json_object_put(object);
    if (status < 0)
        return error_prefix(error, "row %zu", reader->index + 1);
    reader->index++;
    return 0;
}

static int read_field(const char *name, struct json_slice text, void *context, struct error *error)
{
    struct profile *profile = context;
    struct table_reader reader = {.table = profile_table(profile, name)};
    const struct column *column = column_find(profile_columns, name, &context);
    struct json_object *value;

    if (reader.table && json_walk_array(text, read_row, &reader, error) < 0)
        return error_prefix(error, "%s", name);
    if (!column)
        return 0;
    if (parse_piece(text, &value, error) < 0)
        return error_prefix(error, "%s", name);
    int status = column_from_json(column, profile, value, error);
    json_object_put(value);
    return status;
}

static void default_grouping(struct grouping *grouping)
{
    grouping->rank_span = value_max(grouping->rank_span, 1);
    grouping->node_wildcards = or_zero(grouping->node_wildcards);
}

struct profile *profile_read_json(const char *data, size_t length, struct error *error)
{
    struct profile *profile = profile_create();

    profile->schema = NONE;
    int status = json_walk_object((struct json_slice){data, length}, read_field, profile, error);

    /* A newer format explains any other complaint. */
    if (profile->schema > PROFILE_SCHEMA)
        status = error_set(error, "the profile has schema %" PRId64 ", and this dcprof reads %d",
                           profile->schema, PROFILE_SCHEMA);
    else if (status == 0 && profile->schema != PROFILE_SCHEMA)
        status = error_set(error, "not a dcprof profile: it lacks \"schema\": %d", PROFILE_SCHEMA);
    if (status < 0) {
        profile_destroy(profile);
        return NULL;
    }
    default_grouping(&profile->groups.rows);
    default_grouping(&profile->groups.series);
    return profile;
}
