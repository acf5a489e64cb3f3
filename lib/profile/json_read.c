/* JSON to profiles, in one pass and straight into their structs. The text is untrusted: whatever is
 * accepted here is safe to merge, finish and write. */
#include <inttypes.h>

#include "lib/profile/json.h"
#include "lib/profile/json_values.h"
#include "lib/util/alloc.h"

enum {
    MAX_VALUE_BYTES = 1 << 20 /* of one row or field */
};

/* What a row's object holds beside its table's columns. */
#define ROW_MARK_COLUMNS(X)           \
    X(BOOL, other, MAX, "", "")       \
    X(BOOL, lower_bound, MAX, "", "") \
    X(INT, folded_rows, SUM, "", "")

DECLARE_RECORD(row_marks, ROW_MARK_COLUMNS);
DEFINE_RECORD(row_marks, ROW_MARK_COLUMNS);

static int read_record(struct json_scanner *scanner, record_type type, void *record,
                       struct row_marks *marks, struct error *error);

static int read_column(struct json_scanner *scanner, const struct column *column, void *record,
                       struct error *error)
{
    void *value = column_value(column, record);

    /* Clearing a histogram or a series is slow, and nearly every one is null already. */
    if (column->storage == STORAGE_NUMBER || !column_is_null(column, record))
        column_clear(column, record);
    if (json_scan_null(scanner) ||
        (column->record ? read_record(scanner, column->record, value, NULL, error)
                        : value_scan_json(scanner, column, value, error)) == 0)
        return 0;
    column_clear(column, record);
    return error_prefix(error, "%s", column->name);
}

/* The quick way for whole numbers, which most values are. */
static inline bool read_if_count(struct json_scanner *scanner, const struct column *column,
                                 void *record)
{
    return (column->type == COLUMN_INT || column->type == COLUMN_RANK) &&
           json_scan_if_count(scanner, column_value(column, record));
}

/* Reads members for as long as they come in the columns' order, as ours all do. Returns 1 if the
 * scanner is then at a member's name, 0 if the object has ended, or -1. */
static int read_in_order(struct json_scanner *scanner, record_type type, void *record,
                         struct error *error)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->type == COLUMN_INLINE) {
            int status =
                read_in_order(scanner, column->record, column_value(column, record), error);

            if (status <= 0)
                return status;
        } else if (json_scan_if_text(scanner, column->json_name)) {
            if (!read_if_count(scanner, column, record) &&
                read_column(scanner, column, record, error) < 0)
                return -1;
            if (!json_scan_to_next_name(scanner))
                return 0;
        }
    }
    return 1;
}

static int read_any_member(struct json_scanner *scanner, record_type type, void *record,
                           struct row_marks *marks, struct error *error)
{
    struct json_slice text;

    if (!json_scan_name(scanner, &text))
        return json_scan_check(scanner, error);

    char *name = xstrndup(text.data, text.length);
    const struct column *column = column_find(type, name, &record);
    if (!column && marks) {
        record = marks;
        column = column_find(row_marks_columns, name, &record);
    }
    free(name);
    if (column)
        return read_column(scanner, column, record, error);
    json_scan_skip(scanner);
    return 0;
}

/* `marks` is NULL unless the record is a row. */
static int read_record(struct json_scanner *scanner, record_type type, void *record,
                       struct row_marks *marks, struct error *error)
{
    if (!json_scan_object(scanner))
        return json_scan_expected(scanner, "an object", error);

    int more = json_scan_to_name(scanner);
    while (more > 0) {
        const char *before = scanner->at;

        more = read_in_order(scanner, type, record, error);
        if (more > 0 && marks)
            more = read_in_order(scanner, row_marks_columns, marks, error);
        if (more > 0 && scanner->at == before)
            more = read_any_member(scanner, type, record, marks, error) < 0
                       ? -1
                       : json_scan_to_name(scanner);
    }
    return more < 0 ? -1 : json_scan_check(scanner, error);
}

static int check_length(const struct json_scanner *scanner, const char *start, struct error *error)
{
    if (scanner->at - start > MAX_VALUE_BYTES)
        return error_set(error, "longer than the limit of %d bytes", MAX_VALUE_BYTES);
    return 0;
}

static int read_row(struct json_scanner *scanner, struct table *table, const struct row *blank,
                    struct error *error)
{
    const char *start = json_scan_position(scanner);
    struct row *row = table_new_row_like(table, blank);
    struct row_marks marks = {0};

    if (read_record(scanner, table->spec->columns, row, &marks, error) < 0 ||
        check_length(scanner, start, error) < 0) {
        table_free_row(table, row);
        return -1;
    }
    row->other = marks.other > 0;
    row->lower_bound = marks.lower_bound > 0;
    row->folded_rows = or_zero(marks.folded_rows);
    table_insert(table, row);
    table_bound(table);
    return 0;
}

static int read_table(struct json_scanner *scanner, struct table *table, struct error *error)
{
    if (!json_scan_array(scanner))
        return json_scan_expected(scanner, "a JSON array", error);

    struct row *blank = table_new_row(table);
    int status = 0;
    for (size_t number = 1; status == 0 && json_scan_element(scanner); number++)
        if (read_row(scanner, table, blank, error) < 0)
            status = error_prefix(error, "row %zu", number);
    table_free_row(table, blank);
    return status;
}

static int read_field(struct json_scanner *scanner, const char *name, struct profile *profile,
                      struct error *error)
{
    void *holder = profile;
    struct table *table = profile_table(profile, name);
    const struct column *column = column_find(profile_columns, name, &holder);
    const char *start = json_scan_position(scanner);

    if (table)
        return read_table(scanner, table, error) < 0 ? error_prefix(error, "%s", name) : 0;
    if (!column) {
        json_scan_skip(scanner);
        return 0;
    }
    if (read_column(scanner, column, holder, error) < 0)
        return -1;
    return check_length(scanner, start, error) < 0 ? error_prefix(error, "%s", name) : 0;
}

static int read_fields(struct json_scanner *scanner, struct profile *profile, struct error *error)
{
    int status = json_scan_object(scanner) ? 0 : error_set(error, "expected a JSON object");

    for (struct json_slice text; status == 0 && json_scan_member(scanner, &text);) {
        char *name = xstrndup(text.data, text.length);

        status = read_field(scanner, name, profile, error);
        free(name);
    }
    return status < 0 ? -1 : json_scan_check(scanner, error);
}

static void default_grouping(struct grouping *grouping)
{
    grouping->rank_span = value_max(grouping->rank_span, 1);
    grouping->node_wildcards = or_zero(grouping->node_wildcards);
}

struct profile *profile_scan_json(struct json_scanner *scanner, struct error *error)
{
    struct profile *profile = profile_create();

    profile->schema = NONE;
    int status = read_fields(scanner, profile, error);

    /* A newer schema is the likely cause of any other error, so report that instead. */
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

struct profile *profile_read_json(const char *data, size_t length, struct error *error)
{
    struct json_scanner scanner = json_scan_begin((struct json_slice){data, length});
    struct profile *profile = profile_scan_json(&scanner, error);

    if (json_scan_end(&scanner, profile ? 0 : -1, error) == 0)
        return profile;
    profile_destroy(profile);
    return NULL;
}

static struct json_scanner scan_tree(struct json_object *value)
{
    struct json_slice text;

    text.data = json_object_to_json_string_length(value, JSON_C_TO_STRING_PLAIN, &text.length);
    return json_scan_begin(text);
}

int column_from_json(const struct column *column, void *record, struct json_object *value,
                     struct error *error)
{
    struct json_scanner scanner = scan_tree(value);

    return json_scan_end(&scanner, read_column(&scanner, column, record, error), error);
}

int record_from_json(record_type type, void *record, struct json_object *object,
                     struct error *error)
{
    struct json_scanner scanner = scan_tree(object);

    return json_scan_end(&scanner, read_record(&scanner, type, record, NULL, error), error);
}
