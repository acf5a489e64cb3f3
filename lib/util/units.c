#include "lib/util/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

struct unit {
    const char *suffix;
    double size;
    double below; /* the next unit takes over here */
};

static const struct quantity unknown = {"-"};

/* One decimal below 100, unless it is a zero. */
static struct quantity with_suffix(double value, const char *suffix)
{
    struct quantity result;
    double tenths = round(value * 10);

    if (tenths < 1000 && fmod(tenths, 10) != 0)
        snprintf(result.text, sizeof result.text, "%.1f%s", tenths / 10, suffix);
    else
        snprintf(result.text, sizeof result.text, "%.15g%s", round(value), suffix);
    return result;
}

static struct quantity in_units(double value, const struct unit *unit)
{
    if (!(value >= 0))
        return unknown;
    while (round(value / unit->size) >= unit->below && isfinite(unit->below))
        unit++;
    return with_suffix(value / unit->size, unit->suffix);
}

struct quantity units_bytes(double bytes)
{
    static const struct unit units[] = {
        {" B", 1, 1024},        {" KiB", 0x1p10, 1024}, {" MiB", 0x1p20, 1024},
        {" GiB", 0x1p30, 1024}, {" TiB", 0x1p40, 1024}, {" PiB", 0x1p50, INFINITY},
    };

    return in_units(bytes > 0 ? round(bytes) : bytes, units);
}

struct quantity units_seconds(double seconds)
{
    static const struct unit units[] = {
        {" ns", 1e-9, 1000}, {" us", 1e-6, 1000}, {" ms", 1e-3, 1000},
        {" s", 1, 300},      {" min", 60, 120},   {" h", 3600, INFINITY},
    };

    return seconds == 0 ? with_suffix(0, " s") : in_units(seconds, units);
}

struct quantity units_us(double microseconds)
{
    return units_seconds(microseconds / 1e6);
}

struct quantity units_ns(double nanoseconds)
{
    return units_seconds(nanoseconds / 1e9);
}

struct quantity units_count(double count)
{
    static const struct unit units[] = {{"M", 1e6, 1000}, {"G", 1e9, 1000}, {"T", 1e12, INFINITY}};
    struct quantity result = {0};
    char digits[16];

    if (!(count >= 0 && round(count) < 1e7))
        return in_units(count, units);

    int length = snprintf(digits, sizeof digits, "%.0f", count);
    char *next = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}

struct quantity units_percent(double fraction)
{
    if (!(fraction >= 0))
        return unknown;
    if (fraction > 0 && fraction < 0.005)
        return (struct quantity){"<1%"};
    if (fraction >= 0.995 && fraction < 1)
        return (struct quantity){">99%"};
    return with_suffix(round(fraction * 100), "%");
}

struct quantity units_factor(double ratio)
{
    struct quantity result;

    if (!(ratio >= 10))
        return ratio >= 0 ? with_suffix(ratio, "x") : unknown;
    snprintf(result.text, sizeof result.text, "%.30sx", units_count(ratio).text);
    return result;
}

const char *units_plural(double count)
{
    return count == 1 ? "" : "s";
}
