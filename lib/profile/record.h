/* What can be done with any record, given its columns. */
#pragma once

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

bool column_is_null(const struct column *column, const void *record);
void column_clear(const struct column *column, void *record);
void column_copy(const struct column *column, void *into, const void *from);
/* Orders numbers and text, with null last. Columns of other types compare equal. */
int column_compare(const struct column *column, const void *a, const void *b);
