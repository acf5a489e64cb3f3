/* Every number in a profile is 0 or more, or NONE where it was not measured. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NONE INT64_C(-1)

static inline bool known(int64_t value)
{
    return value >= 0;
}

static inline int64_t or_zero(int64_t value)
{
    return known(value) ? value : 0;
}

/* NONE only if both are. Saturates, so that no input can wrap a sum into a small number. */
static inline int64_t value_sum(int64_t a, int64_t b)
{
    if (!known(a) || !known(b))
        return known(a) ? a : b;
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static inline int64_t value_min(int64_t a, int64_t b)
{
    return !known(a) || (known(b) && b < a) ? b : a;
}

static inline int64_t value_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* For sorting; NONE comes first. */
static inline int value_compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static inline void value_add(int64_t *total, int64_t amount)
{
    *total = value_sum(*total, amount);
}
