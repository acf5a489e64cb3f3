/* Numbers that a double would round, as exact decimal text: `value` counts units of 10^-places. */
#pragma once

#include <stdbool.h>

#include "lib/profile/histogram.h"
#include "lib/util/json_scan.h"

enum {
    DECIMAL_BYTES = 48
};

/* Always with a point, so that json-c keeps the text. Returns a pointer into `text`. */
const char *decimal_format(wide_sum value, int places, char text[DECIMAL_BYTES]);
/* Reads a valid JSON number from 0 to `max`. Further places are cut off. */
bool decimal_parse(struct json_slice number, int places, wide_sum max, wide_sum *value);
/* As strtod, but faster. Fails for a JSON number that is long or has a sign or an exponent. */
bool decimal_parse_short_real(struct json_slice number, double *real);
