/* Writes a column's value as JSON. */
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "lib/profile/decimal.h"
#include "lib/profile/json_values.h"
#include "lib/util/alloc.h"
#include "lib/util/json.h"

enum {
    INT_BYTES = 20 /* with a comma */
};

/* Returns the end of what it wrote. */
static char *format_int(char *at, int64_t value)
{
    char digits[INT_BYTES];
    int count = 0;

    if (!known(value))
        return stpcpy(at, "null");
    for (uint64_t rest = (uint64_t)value; count == 0 || rest > 0; rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    while (count > 0)
        *at++ = digits[--count];
    return at;
}

/* `prefix` is the punctuation and name that come before the number. */
static inline void write_int(const char *prefix, int64_t value, struct buffer *out)
{
    char *at = stpcpy(buffer_reserve(out, strlen(prefix) + INT_BYTES), prefix);

    at = format_int(at, value);
    buffer_set_length(out, (size_t)(at - out->data));
}

static void write_decimal(const char *prefix, wide_sum value, int places, struct buffer *out)
{
    char text[DECIMAL_BYTES];

    buffer_puts(out, prefix);
    buffer_puts(out, decimal_format(value, places, text));
}

/* The shortest text that reads back as the same double, whatever the program's locale. */
static void write_real(double value, struct buffer *out)
{
    locale_t plain = allocated(newlocale(LC_ALL_MASK, "C", NULL));
    locale_t chosen = uselocale(plain);
    char text[32];

    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    uselocale(chosen);
    freelocale(plain);
    buffer_puts(out, text);
}

static void write_ints(const char *prefix, const int64_t *values, int64_t count, struct buffer *out)
{
    char *at = stpcpy(
        buffer_reserve(out, strlen(prefix) + strlen("[]") + (size_t)count * INT_BYTES), prefix);

    *at++ = '[';
    for (int64_t i = 0; i < count; i++) {
        if (i > 0)
            *at++ = ',';
        at = format_int(at, values[i]);
    }
    *at++ = ']';
    buffer_set_length(out, (size_t)(at - out->data));
}

static void write_words(const struct words *words, struct buffer *out)
{
    buffer_puts(out, "[");
    for (size_t i = 0; i < words->count; i++) {
        buffer_puts(out, i ? "," : "");
        json_append_text(out, words->items[i]);
    }
    buffer_puts(out, "]");
}

static void write_histogram(const struct histogram *histogram, bool percentiles, struct buffer *out)
{
    int used = HISTOGRAM_BINS;

    while (used > 0 && histogram->bins[used - 1] == 0)
        used--;
    write_int("{\"count\":", histogram->count, out);
    if (histogram->sum > INT64_MAX)
        write_decimal(",\"sum\":", histogram->sum, 0, out);
    else
        write_int(",\"sum\":", (int64_t)histogram->sum, out);
    write_int(",\"min\":", histogram->min, out);
    write_int(",\"max\":", histogram->max, out);
    write_ints(",\"bins\":", histogram->bins, used, out);
    if (percentiles && histogram->count > 0) {
        write_int(",\"p50\":", histogram_percentile(histogram, 50), out);
        write_int(",\"p90\":", histogram_percentile(histogram, 90), out);
        write_int(",\"p99\":", histogram_percentile(histogram, 99), out);
    }
    buffer_puts(out, "}");
}

static void write_series(const struct series *series, struct buffer *out)
{
    write_int("{\"start\":", series->start_s, out);
    write_int(",\"width_s\":", series->width_s, out);
    write_ints(",\"values\":", series->values, series->length, out);
    buffer_puts(out, "}");
}

static void write_number(enum column_type type, int64_t value, struct buffer *out)
{
    if (type == COLUMN_BOOL)
        buffer_puts(out, value ? "true" : "false");
    else if (type == COLUMN_SECONDS || type == COLUMN_TIME)
        write_decimal("", value, 6, out);
    else
        write_int("", value, out);
}

void value_write_json(const struct column *column, const void *value, bool percentiles,
                      struct buffer *out)
{
    switch (column->storage) {
    case STORAGE_NUMBER:
        write_number(column->type, *(const int64_t *)value, out);
        break;
    case STORAGE_REAL:
        write_real(*(const double *)value, out);
        break;
    case STORAGE_TEXT:
        json_append_text(out, *(const char *const *)value);
        break;
    case STORAGE_WORDS:
        write_words(value, out);
        break;
    case STORAGE_HISTOGRAM:
        write_histogram(value, percentiles && column->type == COLUMN_HISTOGRAM, out);
        break;
    case STORAGE_SERIES:
        write_series(value, out);
        break;
    case STORAGE_RECORD:
        break;
    }
}
