#include "lib/util/parse.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

static bool consumed_all(const char *text, const char *end)
{
    return errno == 0 && end != text && *end == '\0' && !isspace((unsigned char)text[0]);
}

bool parse_int(const char *text, int64_t min, int64_t max, int64_t *value)
{
    char *end;

    errno = 0;
    int64_t parsed = strtoll(text, &end, 10);
    if (!consumed_all(text, end) || parsed < min || parsed > max)
        return false;
    *value = parsed;
    return true;
}

bool parse_real(const char *text, double min, double max, double *value)
{
    char *end;

    errno = 0;
    double parsed = strtod(text, &end);
    if (!consumed_all(text, end) || !(parsed >= min && parsed <= max))
        return false;
    *value = parsed;
    return true;
}
