/* The public calls that read and set fields by name. */
#include <math.h>
#include <string.h>

#include "lib/api/dcprof.h"
#include "lib/api/failure.h"
#include "lib/profile/json.h"
#include "lib/util/text.h"

struct field_ref {
    const struct column *column;
    void *record;     /* the struct that holds it */
    const char *rest; /* of the name, after a column that is not a record; or NULL */
};

static int find_field(dcprof_record record, const char *path, struct field_ref *field)
{
    const struct table *table = record.table;
    record_type type = table ? table->spec->columns : profile_columns;

    *field = (struct field_ref){.record = record.data, .rest = path};
    while (record.data) {
        char name[64];
        int length = (int)strcspn(field->rest, ".");

        snprintf(name, sizeof name, "%.*s", length, field->rest);
        field->rest = field->rest[length] ? field->rest + length + 1 : NULL;
        if (!(field->column = column_find(type, name, &field->record)))
            break;
        if (!field->rest || field->column->storage == STORAGE_HISTOGRAM)
            return 0;
        if (!(type = field->column->record))
            break;
        field->record = column_value(field->column, field->record);
    }
    return error_set(&api_failure, "%s has no field '%s'",
                     table ? table->spec->name : "the summary", path);
}

static int wrong_type(const char *path, const char *wanted)
{
    return error_set(&api_failure, "%s does not hold %s", path, wanted);
}

/* Going through the JSON keeps units and checks in one place. The caller releases `*number`. */
static int get_number(dcprof_record record, const char *path, struct json_object **number)
{
    const struct row *row = record.table ? record.data : NULL;
    struct field_ref field;

    *number = NULL;
    if (row && (text_equal(path, "other") || text_equal(path, "lower_bound"))) {
        *number = json_object_new_int(text_equal(path, "other") ? row->other : row->lower_bound);
        return 1;
    }
    if (find_field(record, path, &field) < 0)
        return -1;
    if (!field.rest && field.column->storage != STORAGE_NUMBER &&
        field.column->storage != STORAGE_REAL)
        return wrong_type(path, "a number");

    struct json_object *value = column_to_json(field.column, field.record);
    struct json_object *member = value;
    bool found = !value || !field.rest || json_object_object_get_ex(value, field.rest, &member);
    if (found && !json_object_is_type(member, json_type_array))
        *number = json_object_get(member);
    else
        found = false;
    json_object_put(value);
    return found ? *number != NULL : wrong_type(path, "a number");
}

int dcprof_get_int(dcprof_record record, const char *field, int64_t *value)
{
    struct json_object *number;
    int status = get_number(record, field, &number);

    if (json_object_is_type(number, json_type_double))
        status = wrong_type(field, "a whole number");
    else if (status > 0)
        *value = json_object_get_int64(number);
    json_object_put(number);
    return status;
}

int dcprof_get_real(dcprof_record record, const char *field, double *value)
{
    struct json_object *number;
    int status = get_number(record, field, &number);

    if (status > 0)
        *value = json_object_get_double(number);
    json_object_put(number);
    return status;
}

int dcprof_get_text(dcprof_record record, const char *field, const char **value)
{
    struct field_ref found;

    if (find_field(record, field, &found) < 0)
        return -1;
    if (found.column->storage != STORAGE_TEXT)
        return wrong_type(field, "text");
    *value = *(const char **)column_value(found.column, found.record);
    return *value != NULL;
}

static int find_settable(dcprof_record record, const char *path, struct field_ref *field)
{
    if (find_field(record, path, field) < 0)
        return -1;
    if (field->column->merge == MERGE_KEY && ((struct row *)record.data)->hh.tbl)
        return error_set(&api_failure, "%s is a key of a row that has been added", path);
    return field->rest ? error_set(&api_failure, "%s is set by dcprof_observe", path) : 0;
}

static int assign(const struct field_ref *field, struct json_object *value)
{
    int status = column_from_json(field->column, field->record, value, &api_failure);

    json_object_put(value);
    return status;
}

int dcprof_set_int(dcprof_record record, const char *field, int64_t value)
{
    struct field_ref found;

    if (find_settable(record, field, &found) < 0)
        return -1;
    return assign(&found, found.column->type == COLUMN_BOOL ? json_object_new_boolean(value != 0)
                                                            : json_object_new_int64(value));
}

int dcprof_set_real(dcprof_record record, const char *field, double value)
{
    struct field_ref found;
    char text[400];

    if (find_settable(record, field, &found) < 0)
        return -1;
    if (!isfinite(value))
        return wrong_type(field, "infinity or NaN");
    if (found.column->storage == STORAGE_REAL)
        return assign(&found, json_object_new_double(value));
    /* Seconds are rounded to the microsecond, where reading would cut them off. */
    snprintf(text, sizeof text, "%.0fe-6", round(value * 1e6));
    return assign(&found, json_object_new_double_s(value, text));
}

int dcprof_set_text(dcprof_record record, const char *field, const char *value)
{
    struct field_ref found;

    if (find_settable(record, field, &found) < 0)
        return -1;
    if (found.column->type != COLUMN_WORDS || !value)
        return assign(&found, json_from_text(value));
    words_add(column_value(found.column, found.record), value);
    return 0;
}

int dcprof_observe(dcprof_record record, const char *field, int64_t value)
{
    struct field_ref found;

    if (find_settable(record, field, &found) < 0)
        return -1;
    if (found.column->storage != STORAGE_HISTOGRAM || value < 0)
        return wrong_type(field, value < 0 ? "negative values" : "a histogram");
    if (found.column->type == COLUMN_SIZES)
        histogram_add_size(column_value(found.column, found.record), value);
    else
        histogram_add(column_value(found.column, found.record), value);
    return 0;
}
