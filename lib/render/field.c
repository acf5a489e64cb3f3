#include "lib/render/field.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/profile/decimal.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/units.h"

enum {
    FIRST_REAL_DATE_S = 365 * 24 * 3600 /* imports put undated logs before this */
};

static const char *const statistic_names[STATISTIC_BIN + SIZE_BINS] = {
    NULL,      "count",    "sum",       "min",     "max",       "mean",      "p50",
    "p90",     "p99",      "to_100B",   "to_1KiB", "to_10KiB",  "to_100KiB", "to_1MiB",
    "to_4MiB", "to_10MiB", "to_100MiB", "to_1GiB", "over_1GiB",
};

static bool has_statistic(const struct column *column, int statistic)
{
    if (column->storage != STORAGE_HISTOGRAM)
        return statistic == STATISTIC_NONE && column->storage != STORAGE_SERIES;
    if (statistic >= STATISTIC_P50)
        return (column->type == COLUMN_SIZES) == (statistic >= STATISTIC_BIN);
    return statistic != STATISTIC_NONE;
}

static void add_column(struct fields *fields, const struct column *column, const char *prefix,
                       size_t offset)
{
    for (int statistic = 0; statistic < (int)ARRAY_SIZE(statistic_names); statistic++) {
        if (!has_statistic(column, statistic))
            continue;
        fields->items = xreallocarray(fields->items, fields->count + 1, sizeof *fields->items);

        struct field *field = &fields->items[fields->count++];
        *field = (struct field){.column = column, .offset = offset, .statistic = statistic};
        snprintf(field->name, sizeof field->name, "%s%s%s%s", prefix, column->name,
                 statistic ? "." : "", statistic ? statistic_names[statistic] : "");
    }
}

static void add_record(struct fields *fields, record_type type, const char *prefix, size_t offset)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->storage != STORAGE_RECORD) {
            add_column(fields, column, prefix, offset);
            continue;
        }
        char *inner = column->type == COLUMN_INLINE ? xstrdup(prefix)
                                                    : xasprintf("%s%s.", prefix, column->name);
        add_record(fields, column->record, inner, offset + column->offset);
        free(inner);
    }
}

struct fields fields_of(record_type type)
{
    struct fields fields = {0};

    add_record(&fields, type, "", 0);
    return fields;
}

struct field field_at(record_type type, struct field_position position)
{
    struct field field = {.statistic = position.statistic};

    /* Columns are listed in the order of their members, so the one that holds an offset is the
     * last to start at or before it. If that is an embedded record, the search goes on inside. */
    for (;;) {
        field.column = type();
        while (field.column[1].name && field.offset + field.column[1].offset <= position.offset)
            field.column++;
        if (field.column->storage != STORAGE_RECORD)
            return field;
        field.offset += field.column->offset;
        type = field.column->record;
    }
}

static const void *value_of(const struct field *field, const void *record)
{
    return column_value(field->column, (const char *)record + field->offset);
}

static wide_sum statistic_of(const struct histogram *histogram, int statistic)
{
    if (!known(histogram->count))
        return NONE;
    switch (statistic) {
    case STATISTIC_COUNT:
        return histogram->count;
    case STATISTIC_SUM:
        return histogram->sum;
    case STATISTIC_MIN:
        return histogram->min;
    case STATISTIC_MAX:
        return histogram->max;
    case STATISTIC_MEAN:
        return histogram->count ? (histogram->sum + histogram->count / 2) / histogram->count : NONE;
    case STATISTIC_P50:
        return histogram_percentile(histogram, 50);
    case STATISTIC_P90:
        return histogram_percentile(histogram, 90);
    case STATISTIC_P99:
        return histogram_percentile(histogram, 99);
    default:
        return histogram->bins[statistic - STATISTIC_BIN];
    }
}

static wide_sum whole_number(const struct field *field, const void *record)
{
    const void *value = value_of(field, record);

    if (field->column->storage == STORAGE_HISTOGRAM)
        return statistic_of(value, field->statistic);
    return field->column->storage == STORAGE_NUMBER ? *(const int64_t *)value : NONE;
}

double field_number(const struct field *field, const void *record)
{
    if (field->column->storage == STORAGE_REAL)
        return *(const double *)value_of(field, record);

    wide_sum number = whole_number(field, record);
    return number >= 0 ? (double)number : NAN;
}

bool field_is_text(const struct field *field)
{
    return field->column->storage == STORAGE_TEXT || field->column->storage == STORAGE_WORDS;
}

bool field_is_null(const struct field *field, const void *record)
{
    return field_is_text(field)
               ? column_is_null(field->column, (const char *)record + field->offset)
               : isnan(field_number(field, record));
}

static void append_whole(wide_sum number, enum column_type type, struct buffer *out)
{
    bool in_seconds = type == COLUMN_SECONDS || type == COLUMN_TIME;
    char text[DECIMAL_BYTES];
    const char *digits = decimal_format(number, in_seconds ? 6 : 0, text);

    if (type == COLUMN_BOOL)
        buffer_puts(out, number ? "true" : "false");
    else
        buffer_append(out, digits, in_seconds ? strlen(digits) : strcspn(digits, "."));
}

void field_append_exact(const struct field *field, const void *record, struct buffer *out)
{
    const void *value = value_of(field, record);

    if (field_is_null(field, record))
        return;
    if (field->column->storage == STORAGE_TEXT) {
        buffer_puts(out, *(const char *const *)value);
    } else if (field->column->storage == STORAGE_WORDS) {
        const struct words *words = value;

        for (size_t i = 0; i < words->count; i++)
            buffer_printf(out, "%s%s", i ? "; " : "", words->items[i]);
    } else if (field->column->storage == STORAGE_REAL) {
        buffer_printf(out, "%.15g", *(const double *)value);
    } else {
        append_whole(whole_number(field, record), field->column->type, out);
    }
}

void time_append_human(int64_t time_us, struct buffer *out)
{
    time_t seconds = time_us / US_PER_S;
    bool dated = seconds >= FIRST_REAL_DATE_S;
    struct tm parts;
    char text[64];

    if ((dated ? localtime_r(&seconds, &parts) : gmtime_r(&seconds, &parts)) &&
        strftime(text, sizeof text, dated ? "%F %T" : "%T", &parts))
        buffer_puts(out, text);
}

/* Identifiers, such as a pid, rank or port, are printed in full rather than rounded. */
static bool is_name(const struct field *field)
{
    const struct column *column = field->column;

    return field_is_text(field) || column->type == COLUMN_RANK || column->merge == MERGE_KEY ||
           column->merge == MERGE_SAME;
}

void field_append_human(const struct field *field, const void *record, struct buffer *out)
{
    const struct column *column = field->column;
    bool counts = field->statistic == STATISTIC_COUNT || field->statistic >= STATISTIC_BIN;
    const char *unit = counts ? "" : column->unit;
    double number = field_number(field, record);

    if (field_is_null(field, record))
        return;
    if (column->type == COLUMN_TIME)
        time_append_human((int64_t)whole_number(field, record), out);
    else if (column->type == COLUMN_BOOL)
        buffer_puts(out, number > 0 ? "yes" : "no");
    else if (column->type == COLUMN_SECONDS)
        buffer_puts(out, units_us(number).text);
    else if (strcmp(unit, "ns") == 0)
        buffer_puts(out, units_ns(number).text);
    else if (unit[0] == 'B')
        buffer_printf(out, "%s%s", units_bytes(number).text, unit + 1);
    else if (is_name(field))
        field_append_exact(field, record, out);
    else
        buffer_puts(out, units_count(number).text);
}
