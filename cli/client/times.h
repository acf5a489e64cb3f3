/* Lengths and points of time as users type them. */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "lib/util/units.h"

/* A number and a unit: 90s, 30m, 12h, 7d, 2w. */
bool times_parse_length(const char *text, double *seconds);
/* Such a length before now; a local 2026-03-01, 2026-03-01T14:30[:00], or today's 14:30[:00]; or
 * Unix seconds. */
bool times_parse_point(const char *text, time_t now, double *unix_seconds);
/* In local time, to the minute; "-" for NaN. */
struct quantity times_format(double unix_seconds);
