/* What can be done with any record, given its columns. */
#pragma once

#include <math.h>

#include "lib/profile/column.h"

/* Makes every column of new memory null. */
void record_init(record_type type, void *record);
/* Frees what the record owns, and leaves every column null. */
void record_clear(record_type type, void *record);
/* Frees what the record owns, when the record itself is about to go. */
void record_release(record_type type, void *record);
/* Says "measured, and nothing so far": null sums become 0 and null histograms empty. */
void record_zero(record_type type, void *record);
/* `into` must have been initialised. */
void record_copy(record_type type, void *into, const void *from);
/* Combines all columns but the keys, each by its own rule. */
void record_merge(record_type type, void *into, const void *from);

bool record_is_null(record_type type, const void *record);

static inline bool column_is_null(const struct column *column, const void *record)
{
    const void *value = column_value(column, record);

    if (column->storage == STORAGE_NUMBER)
        return !known(*(const int64_t *)value);
    if (column->storage == STORAGE_TEXT)
        return !*(const char *const *)value;
    if (column->storage == STORAGE_HISTOGRAM)
        return !known(((const struct histogram *)value)->count);
    if (column->storage == STORAGE_REAL)
        return !isfinite(*(const double *)value);
    if (column->storage == STORAGE_WORDS)
        return ((const struct words *)value)->count == 0;
    if (column->storage == STORAGE_SERIES)
        return ((const struct series *)value)->length == 0;
    return record_is_null(column->record, value);
}

void column_clear(const struct column *column, void *record);
void column_copy(const struct column *column, void *into, const void *from);
/* Orders numbers and text, with null last. Columns of other types compare equal. */
int column_compare(const struct column *column, const void *a, const void *b);
