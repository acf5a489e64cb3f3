#include "cli/client/times.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/parse.h"

#define MAX_SECONDS 1e11

bool times_parse_length(const char *text, double *seconds)
{
    static const char units[] = "smhdw";
    static const double factors[] = {1, 60, 3600, 86400, 7 * 86400};
    char *rest;
    double number = strtod(text, &rest);
    const char *unit = rest > text && strlen(rest) == 1 ? strchr(units, *rest) : NULL;

    *seconds = unit ? number * factors[unit - units] : NAN;
    return *seconds >= 0 && *seconds <= MAX_SECONDS;
}

static bool parse_local(const char *text, time_t now, double *unix_seconds)
{
    static const char *const formats[] = {"%F", "%FT%R", "%FT%T", "%F %R", "%F %T", "%R", "%T"};

    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        struct tm local;

        localtime_r(&now, &local);
        local.tm_hour = local.tm_min = local.tm_sec = 0;
        local.tm_isdst = -1;
        const char *rest = strptime(text, formats[i], &local);
        if (rest && !*rest) {
            *unix_seconds = fmax(0, (double)mktime(&local));
            return true;
        }
    }
    return false;
}

bool times_parse_point(const char *text, time_t now, double *unix_seconds)
{
    double ago;

    if (!times_parse_length(text, &ago))
        return parse_local(text, now, unix_seconds) ||
               parse_real(text, 0, MAX_SECONDS, unix_seconds);
    *unix_seconds = fmax(0, (double)now - ago);
    return true;
}

struct quantity times_format(double unix_seconds)
{
    struct quantity result = {"-"};
    time_t seconds = isnan(unix_seconds) ? 0 : (time_t)unix_seconds;
    struct tm local;

    if (!isnan(unix_seconds) && localtime_r(&seconds, &local))
        strftime(result.text, sizeof result.text, "%F %R", &local);
    return result;
}
