#include "lib/profile/decimal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_EXPONENT = 400 /* past any double's */
};

const char *decimal_format(wide_sum value, int places, char text[DECIMAL_BYTES])
{
    char *end = text + DECIMAL_BYTES - 2;
    char *at = end;

    for (int place = 0; place <= places || value; place++, value /= 10) {
        if (place == places)
            *--at = '.';
        *--at = (char)('0' + value % 10);
    }
    while (end[-1] == '0')
        end--;
    if (end[-1] == '.')
        *end++ = '0';
    *end = '\0';
    return at;
}

bool decimal_parse(const char *text, int places, wide_sum max, wide_sum *value)
{
    const char *exponent = strpbrk(text, "eE");
    long shift = exponent ? strtol(exponent + 1, NULL, 10) : 0;

    if (!isdigit((unsigned char)*text) || shift > MAX_EXPONENT || shift < -MAX_EXPONENT)
        return false;

    *value = 0;
    for (long digits = (long)strspn(text, "0123456789") + shift + places; digits > 0; digits--) {
        text += *text == '.';
        *value = *value * 10 + (isdigit((unsigned char)*text) ? *text++ - '0' : 0);
        if (*value > max)
            return false;
    }
    return true;
}
