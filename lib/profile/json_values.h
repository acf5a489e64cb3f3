/* One column's value in JSON, for every type but the records. */
#pragma once

#include "lib/profile/column.h"
#include "lib/util/json_scan.h"

/* `value` must be null, and is to be cleared after a failure. */
int value_scan_json(struct json_scanner *scanner, const struct column *column, void *value,
                    struct error *error);
/* `value` must not be null. With `percentiles`, a histogram on the usual scale gets three. */
void value_write_json(const struct column *column, const void *value, bool percentiles,
                      struct buffer *out);
