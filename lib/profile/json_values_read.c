/* Reads a column's value from untrusted JSON. */
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/profile/decimal.h"
#include "lib/profile/json_values.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

enum {
    MAX_TEXT_BYTES = 1 << 16
};

#define MAX_SERIES_S (INT64_MAX / US_PER_S)

#define EMPTY_HISTOGRAM "{\"count\":0,\"sum\":0,\"min\":null,\"max\":null,\"bins\":[]}"

static bool scan_decimal(struct json_scanner *scanner, int places, wide_sum max, wide_sum *value)
{
    struct json_slice number;

    return json_scan_number(scanner, &number) && decimal_parse(number, places, max, value);
}

static bool scan_count_or_null(struct json_scanner *scanner, int64_t *count)
{
    *count = NONE;
    return json_scan_if_count(scanner, count) || json_scan_null(scanner) ||
           json_scan_count(scanner, count);
}

static bool scan_sum(struct json_scanner *scanner, wide_sum *sum)
{
    int64_t count;

    if (!json_scan_if_count(scanner, &count))
        return scan_decimal(scanner, 0, WIDE_SUM_MAX, sum);
    *sum = count;
    return true;
}

static bool scan_flag(struct json_scanner *scanner, int64_t *flag)
{
    bool value = false;
    bool valid = json_scan_bool(scanner, &value);

    *flag = value;
    return valid;
}

static bool scan_seconds(struct json_scanner *scanner, int64_t *microseconds)
{
    if (json_scan_if_millionths(scanner, microseconds))
        return true;

    wide_sum value = 0;
    bool valid = scan_decimal(scanner, 6, INT64_MAX, &value);

    *microseconds = (int64_t)value;
    return valid;
}

/* A program that links the library may have chosen a locale with a decimal comma. */
static bool scan_real(struct json_scanner *scanner, double *real)
{
    struct json_slice number;

    if (!json_scan_number(scanner, &number))
        return false;
    if (decimal_parse_short_real(number, real))
        return true;

    char *text = xstrndup(number.data, number.length);
    locale_t plain = allocated(newlocale(LC_ALL_MASK, "C", NULL));
    *real = strtod_l(text, NULL, plain);
    freelocale(plain);
    free(text);
    return isfinite(*real);
}

/* Returns NULL if the value is not text, or is too long. */
static char *scan_text(struct json_scanner *scanner)
{
    struct json_slice string;
    struct buffer bytes = {0};

    if (!json_scan_string(scanner, &string) || string.length > MAX_TEXT_BYTES)
        return NULL;

    /* The byte after a string is its quote, or a buffer's NUL. */
    char *text = xmemdup(string.data, string.length + 1);
    text[string.length] = '\0';
    if (!memchr(string.data, '\\', string.length))
        return text;
    text_append_unescaped(&bytes, text);
    free(text);
    return buffer_take(&bytes);
}

static bool scan_words(struct json_scanner *scanner, struct words *words)
{
    if (!json_scan_array(scanner))
        return false;
    while (json_scan_element(scanner)) {
        char *word = scan_text(scanner);

        if (!word)
            return false;
        words_add(words, word);
        free(word);
    }
    return true;
}

/* Returns the place of the next member's name in `names`, or -1. It is likely to be `guess`. */
static inline int scan_name_among(struct json_scanner *scanner, const struct json_slice *names,
                                  int count, int guess)
{
    struct json_slice name;

    if (guess < count && json_scan_if_text(scanner, names[guess]))
        return guess;
    if (json_scan_name(scanner, &name))
        for (int place = 0; place < count; place++)
            if (name.length + strlen(JSON_NAME("")) == names[place].length &&
                memcmp(name.data, names[place].data + 1, name.length) == 0)
                return place;
    return -1;
}

static bool scan_histogram(struct json_scanner *scanner, struct histogram *histogram, int max_bins)
{
    enum {
        COUNT,
        SUM,
        MIN,
        MAX,
        BINS,
        FIELDS
    };
    static const struct json_slice names[FIELDS] = {
        JSON_NAME_SLICE("count"), JSON_NAME_SLICE("sum"), JSON_NAME_SLICE("min"),
        JSON_NAME_SLICE("max"), JSON_NAME_SLICE("bins")};

    if (json_scan_if_text(scanner, JSON_LITERAL(EMPTY_HISTOGRAM))) {
        histogram->count = 0;
        return true;
    }

    bool valid = json_scan_object(scanner), has_sum = false;
    int64_t bins = NONE;
    for (int field = -1; valid && json_scan_to_next_name(scanner);) {
        field = scan_name_among(scanner, names, FIELDS, field + 1);
        if (field == COUNT)
            valid = json_scan_count(scanner, &histogram->count);
        else if (field == SUM)
            valid = has_sum = scan_sum(scanner, &histogram->sum);
        else if (field == MIN || field == MAX)
            valid = scan_count_or_null(scanner, field == MIN ? &histogram->min : &histogram->max);
        else if (field == BINS)
            valid = !known(bins) && json_scan_counts(scanner, histogram->bins, max_bins, &bins);
        else
            json_scan_skip(scanner);
    }
    return valid && known(histogram->count) && has_sum && known(bins);
}

static bool scan_series(struct json_scanner *scanner, struct series *series)
{
    enum {
        START,
        WIDTH,
        VALUES,
        FIELDS
    };
    static const struct json_slice names[FIELDS] = {
        JSON_NAME_SLICE("start"), JSON_NAME_SLICE("width_s"), JSON_NAME_SLICE("values")};
    bool valid = json_scan_object(scanner);

    series->start_s = series->width_s = NONE;
    for (int field = -1; valid && json_scan_to_name(scanner);) {
        field = scan_name_among(scanner, names, FIELDS, field + 1);
        if (field == START || field == WIDTH)
            valid = json_scan_count(scanner, field == START ? &series->start_s : &series->width_s);
        else if (field == VALUES)
            valid = !series->length &&
                    json_scan_counts(scanner, series->values, SERIES_SLOTS, &series->length);
        else
            json_scan_skip(scanner);
    }
    return valid && series->length > 0 && known(series->start_s) &&
           series->start_s <= MAX_SERIES_S && series->width_s <= MAX_SERIES_S &&
           __builtin_popcountll((uint64_t)series->width_s) == 1 &&
           series->start_s % series->width_s == 0;
}

/* Returns NULL, or what was expected instead. */
static const char *scan_value(struct json_scanner *scanner, const struct column *column,
                              void *value)
{
    const char **text = value;

    switch (column->type) {
    case COLUMN_INT:
    case COLUMN_RANK:
        return json_scan_count(scanner, value) ? NULL : "a whole number, 0 or more";
    case COLUMN_BOOL:
        return scan_flag(scanner, value) ? NULL : "true or false";
    case COLUMN_SECONDS:
    case COLUMN_TIME:
        return scan_seconds(scanner, value) ? NULL : "seconds, 0 or more";
    case COLUMN_REAL:
        return scan_real(scanner, value) ? NULL : "a number";
    case COLUMN_TEXT:
    case COLUMN_NODE:
        return (*text = scan_text(scanner)) ? NULL : "text of at most 64 KiB";
    case COLUMN_CHOICE:
        return column_choice(column, *text = scan_text(scanner)) >= 0 ? NULL : column->unit;
    case COLUMN_WORDS:
        return scan_words(scanner, value) ? NULL : "a list of text";
    case COLUMN_HISTOGRAM:
    case COLUMN_SIZES:
        return scan_histogram(scanner, value,
                              column->type == COLUMN_SIZES ? SIZE_BINS : HISTOGRAM_BINS)
                   ? NULL
                   : "a histogram: count, sum, min, max and bins";
    case COLUMN_SERIES:
        return scan_series(scanner, value)
                   ? NULL
                   : "a series: values, a power of two in width_s, a start aligned to it";
    default:
        return "an object";
    }
}

int value_scan_json(struct json_scanner *scanner, const struct column *column, void *value,
                    struct error *error)
{
    const char *expected = scan_value(scanner, column, value);

    return expected ? json_scan_expected(scanner, expected, error) : 0;
}
