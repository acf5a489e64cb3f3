#include "lib/profile/record.h"

#include <math.h>
#include <stdlib.h>

#include "lib/profile/distinct.h"
#include "lib/util/text.h"

#define AT(c_type, record) (*(c_type *)column_value(column, record))

static inline void column_init(const struct column *column, void *record)
{
    switch (column->storage) {
    case STORAGE_NUMBER:
        AT(int64_t, record) = NONE;
        break;
    case STORAGE_REAL:
        AT(double, record) = NAN;
        break;
    case STORAGE_TEXT:
        AT(const char *, record) = NULL;
        break;
    case STORAGE_WORDS:
        AT(struct words, record) = (struct words){0};
        break;
    case STORAGE_HISTOGRAM:
        AT(struct histogram, record) = HISTOGRAM_NULL;
        break;
    case STORAGE_SERIES:
        AT(struct series, record) = (struct series){0};
        break;
    case STORAGE_RECORD:
        record_init(column->record, column_value(column, record));
        break;
    }
}

void record_init(record_type type, void *record)
{
    COLUMNS_FOR_EACH (column, type)
        column_init(column, record);
}

void column_clear(const struct column *column, void *record)
{
    if (column->storage == STORAGE_TEXT)
        text_set(column_value(column, record), NULL);
    else if (column->storage == STORAGE_WORDS)
        words_clear(column_value(column, record));
    else if (column->storage == STORAGE_RECORD)
        record_clear(column->record, column_value(column, record));
    else
        column_init(column, record);
}

void record_clear(record_type type, void *record)
{
    COLUMNS_FOR_EACH (column, type)
        column_clear(column, record);
}

void record_release(record_type type, void *record)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->storage == STORAGE_TEXT)
            free(AT(char *, record));
        else if (column->storage == STORAGE_WORDS)
            words_clear(column_value(column, record));
        else if (column->storage == STORAGE_RECORD)
            record_release(column->record, column_value(column, record));
    }
}

void record_zero(record_type type, void *record)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->storage == STORAGE_RECORD && column->type != COLUMN_LARGEST)
            record_zero(column->record, column_value(column, record));
        else if (column->storage == STORAGE_NUMBER && column->merge == MERGE_SUM)
            value_add(column_value(column, record), 0);
        else if (column->storage == STORAGE_HISTOGRAM)
            value_add(&AT(struct histogram, record).count, 0);
    }
}

bool record_is_null(record_type type, const void *record)
{
    COLUMNS_FOR_EACH (column, type)
        if (!column_is_null(column, record))
            return false;
    return true;
}

void column_copy(const struct column *column, void *into, const void *from)
{
    switch (column->storage) {
    case STORAGE_NUMBER:
        AT(int64_t, into) = AT(int64_t, from);
        break;
    case STORAGE_REAL:
        AT(double, into) = AT(double, from);
        break;
    case STORAGE_TEXT:
        text_set(column_value(column, into), AT(const char *, from));
        break;
    case STORAGE_WORDS:
        words_clear(column_value(column, into));
        words_merge(column_value(column, into), column_value(column, from));
        break;
    case STORAGE_HISTOGRAM:
        AT(struct histogram, into) = AT(struct histogram, from);
        break;
    case STORAGE_SERIES:
        AT(struct series, into) = AT(struct series, from);
        break;
    case STORAGE_RECORD:
        record_copy(column->record, column_value(column, into), column_value(column, from));
        break;
    }
}

void record_copy(record_type type, void *into, const void *from)
{
    COLUMNS_FOR_EACH (column, type)
        column_copy(column, into, from);
}

int column_compare(const struct column *column, const void *a, const void *b)
{
    bool a_null = column_is_null(column, a);
    bool b_null = column_is_null(column, b);

    if (a_null || b_null)
        return a_null - b_null;
    if (column->type == COLUMN_CHOICE)
        return column_choice(column, AT(const char *, a)) -
               column_choice(column, AT(const char *, b));
    if (column->storage == STORAGE_TEXT)
        return text_compare(AT(const char *, a), AT(const char *, b));
    if (column->storage == STORAGE_NUMBER)
        return value_compare(AT(int64_t, a), AT(int64_t, b));
    if (column->storage == STORAGE_REAL)
        return (AT(double, a) > AT(double, b)) - (AT(double, a) < AT(double, b));
    return 0;
}

/* Later columns break ties, so that the order of merging cannot choose the winner. */
static void keep_one(record_type type, void *into, const void *from, bool keeps_larger)
{
    COLUMNS_FOR_EACH (column, type) {
        int order = column_compare(column, into, from);

        if (order == 0)
            continue;
        if (column_is_null(column, into) ||
            ((order < 0) == keeps_larger && !column_is_null(column, from)))
            record_copy(type, into, from);
        return;
    }
}

static void column_sum(const struct column *column, void *into, const void *from)
{
    void *total = column_value(column, into);
    const void *more = column_value(column, from);

    if (column->storage == STORAGE_WORDS)
        words_merge(total, more);
    else if (column->storage == STORAGE_HISTOGRAM)
        histogram_merge(total, more);
    else if (column->storage == STORAGE_SERIES)
        series_merge(total, more);
    else if (column->type == COLUMN_LARGEST || column->type == COLUMN_EARLIEST)
        keep_one(column->record, total, more, column->type == COLUMN_LARGEST);
    else if (column->storage == STORAGE_RECORD)
        record_merge(column->record, total, more);
}

static void column_merge(const struct column *column, void *into, const void *from)
{
    switch (column->merge) {
    case MERGE_KEY:
        break;
    case MERGE_SUM:
        column_sum(column, into, from);
        break;
    case MERGE_MIN:
        if (column_compare(column, from, into) < 0)
            column_copy(column, into, from);
        break;
    case MERGE_MAX:
        if (!column_is_null(column, from) &&
            (column_is_null(column, into) || column_compare(column, from, into) > 0))
            column_copy(column, into, from);
        break;
    case MERGE_SAME:
        if (!column_is_null(column, into) && column_compare(column, from, into) != 0)
            column_clear(column, into);
        break;
    case MERGE_DISTINCT:
        distinct_merge(column_value(column, into), AT(const char *, from));
        break;
    case MERGE_DERIVED:
        column_clear(column, into);
        break;
    }
}

void record_merge(record_type type, void *into, const void *from)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->storage == STORAGE_NUMBER && column->merge == MERGE_SUM) /* as most are */
            value_add(column_value(column, into), AT(int64_t, from));
        else
            column_merge(column, into, from);
    }
}
