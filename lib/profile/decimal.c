#include "lib/profile/decimal.h"

#include <math.h>

enum {
    MAX_EXPONENT = 400 /* past any double's */
};

/* Dividing 128 bits is a slow call, which few numbers need. */
static char take_last_digit(wide_sum *value)
{
    wide_sum rest = *value <= UINT64_MAX ? (uint64_t)*value / 10 : *value / 10;
    char digit = (char)('0' + (*value - rest * 10));

    *value = rest;
    return digit;
}

const char *decimal_format(wide_sum value, int places, char text[DECIMAL_BYTES])
{
    char *end = text + DECIMAL_BYTES - 2;
    char *at = end;

    for (int place = 0; place <= places || value; place++) {
        if (place == places)
            *--at = '.';
        *--at = take_last_digit(&value);
    }
    while (end[-1] == '0')
        end--;
    if (end[-1] == '.')
        *end++ = '0';
    *end = '\0';
    return at;
}

static const char *past_digits(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

/* `at` is the letter e, or the end. The result stops growing once it is past MAX_EXPONENT. */
static long read_exponent(const char *at, const char *end)
{
    long sign = 1, size = 0;

    for (; at < end && size <= MAX_EXPONENT; at++) {
        if (*at == '-')
            sign = -1;
        else if (*at >= '0' && *at <= '9')
            size = size * 10 + (*at - '0');
    }
    return sign * size;
}

bool decimal_parse(struct json_slice number, int places, wide_sum max, wide_sum *value)
{
    const char *at = number.data, *end = at + number.length;
    const char *point = past_digits(at, end);
    const char *last = point < end && *point == '.' ? past_digits(point + 1, end) : point;
    long shift = read_exponent(last, end);
    wide_sum sum = 0;

    if (point == at || shift > MAX_EXPONENT || shift < -MAX_EXPONENT)
        return false;
    for (long digits = point - at + shift + places; digits > 0 && sum <= max; digits--) {
        at += at == point && at < last;
        sum = sum * 10 + (at < last ? *at++ - '0' : 0);
    }
    *value = sum;
    return sum <= max;
}

bool decimal_parse_short_real(struct json_slice number, double *real)
{
    uint64_t digits = 0, divisor = 1;
    bool past_point = false;

    if (number.length > JSON_SAFE_DIGITS)
        return false;
    for (const char *at = number.data; at < number.data + number.length; at++) {
        if (*at == '.') {
            past_point = true;
            continue;
        }
        if (json_digit(*at) > 9)
            return false;
        digits = digits * 10 + json_digit(*at);
        divisor *= past_point ? 10 : 1;
    }

    /* The quotient has more bits than a double, and its last says whether any were cut off. So the
     * conversion is the only rounding. */
    int shift = 64 + __builtin_clzll(digits | 1);
    unsigned __int128 scaled = (unsigned __int128)digits << shift, quotient = scaled / divisor;
    *real = ldexp((double)(quotient | (quotient * divisor != scaled)), -shift);
    return true;
}
