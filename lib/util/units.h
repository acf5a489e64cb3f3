/* Numbers for people, in three significant digits. Each call returns its text by value, as in
 * printf("%s", units_bytes(n).text). NaN or a negative number, such as NONE, gives "-". */
#pragma once

struct quantity {
    char text[32];
};

/* 96 B, 9.3 GiB */
struct quantity units_bytes(double bytes);
/* 850 ns, 12 us, 4.1 ms, 61 s, 14 min, 2.5 h */
struct quantity units_seconds(double seconds);
struct quantity units_us(double microseconds);
struct quantity units_ns(double nanoseconds);
/* Exact up to 9,999,999; then 12.3M, 4.1G */
struct quantity units_count(double count);
/* 0.58 gives 58%. Only none and all give 0% and 100%: what is near is <1% or >99%. */
struct quantity units_percent(double fraction);
/* 1.9x, 120x */
struct quantity units_factor(double ratio);

/* The ending of a regular English noun: "" or "s". */
const char *units_plural(double count);
