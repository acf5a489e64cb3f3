/* Reads JSON in one pass, strictly (RFC 8259), and builds no tree. json-c is ten times slower,
 * which decides how large a job one server can take.
 *
 * Each json_scan_TYPE call consumes one value, whatever it is, and says whether it had that type.
 * The first syntax error is kept in `fault`, and makes every later call return false:
 *
 *     if (json_scan_array(&scanner))
 *         while (json_scan_element(&scanner))
 *             json_scan_skip(&scanner);
 *     return json_scan_end(&scanner, 0, error);
 *
 * A fault moves the scanner to the end of the text, so every loop stops by itself and a caller
 * checks once, at the end. The scanner keeps no stack: the caller's own recursion knows whether it
 * is in an object or an array, and `depth` only bounds that recursion against hostile input.
 *
 * Nearly all input was written by dcprof, with members in a known order and no spaces. The
 * json_scan_if_ calls guess that and compare bytes directly. A wrong guess consumes nothing, and
 * the caller then uses the general call, so they change the speed but never the result. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/util/buffer.h"
#include "lib/util/error.h"

enum {
    JSON_MAX_DEPTH = 16,
    JSON_SAFE_DIGITS = 19, /* no number of this length wraps 64 bits */
};

/* Some bytes, not NUL-terminated. */
struct json_slice {
    const char *data;
    size_t length;
};

struct json_scanner {
    const char *at, *end;
    const char *fault;
    int depth;
    bool just_opened;        /* an object or array, so no comma comes next */
    struct buffer unescaped; /* the last string that had escapes */
};

struct json_scanner json_scan_begin(struct json_slice text);
/* Frees the scanner. Passes on the caller's own failure in `status`; without one, fails after a
 * fault or if more than space is left. */
int json_scan_end(struct json_scanner *scanner, int status, struct error *error);
/* Fails with "expected WHAT", or with the fault that explains why the value was something else. */
int json_scan_expected(const struct json_scanner *scanner, const char *what, struct error *error);
/* Fails with the fault, if there has been one. */
int json_scan_check(const struct json_scanner *scanner, struct error *error);
/* Where the next value begins. */
const char *json_scan_position(struct json_scanner *scanner);

/* These two only open the value; the two after them each lead to its next value, or close it. */
bool json_scan_object(struct json_scanner *scanner);
bool json_scan_array(struct json_scanner *scanner);
bool json_scan_member(struct json_scanner *scanner, struct json_slice *name);
bool json_scan_element(struct json_scanner *scanner);

/* json_scan_member in two halves, between which the caller may guess the name. */
bool json_scan_to_name(struct json_scanner *scanner);
bool json_scan_name(struct json_scanner *scanner, struct json_slice *name);

/* The bytes last until the next string or name is read. They need not be UTF-8. */
bool json_scan_string(struct json_scanner *scanner, struct json_slice *text);
bool json_scan_number(struct json_scanner *scanner, struct json_slice *text);
/* Digits alone, up to INT64_MAX. */
bool json_scan_count(struct json_scanner *scanner, int64_t *count);
/* An array of at most `room` counts. A failure may leave part of it unread. */
bool json_scan_counts(struct json_scanner *scanner, int64_t *counts, int64_t room, int64_t *length);
bool json_scan_bool(struct json_scanner *scanner, bool *value);
/* Unlike the others, it leaves a value of another type in place. */
bool json_scan_null(struct json_scanner *scanner);
/* Returns the value's text. */
struct json_slice json_scan_skip(struct json_scanner *scanner);

bool json_slice_is(struct json_slice slice, const char *text);

/* Short cuts, for what makes up most of a profile. Each takes what it is asked for if that comes
 * next, written plainly and with no space before it, and otherwise changes nothing. */

#define JSON_LITERAL(text) ((struct json_slice){text, sizeof text - 1})
/* How a member begins. */
#define JSON_NAME(name) "\"" name "\":"
/* The same, to initialize a json_slice. */
#define JSON_NAME_SLICE(name)                       \
    {                                               \
        JSON_NAME(name), sizeof JSON_NAME(name) - 1 \
    }

/* For a few bytes, a call of memcmp takes longer than the comparison. */
static inline bool json_bytes_equal(const char *a, const char *b, size_t length)
{
    if (length >= 8 && length <= 16)
        return memcmp(a, b, 8) == 0 && memcmp(a + length - 8, b + length - 8, 8) == 0;
    if (length >= 16 && length <= 32)
        return memcmp(a, b, 16) == 0 && memcmp(a + length - 16, b + length - 16, 16) == 0;
    if (length >= 4 && length <= 8)
        return memcmp(a, b, 4) == 0 && memcmp(a + length - 4, b + length - 4, 4) == 0;
    return memcmp(a, b, length) == 0;
}

/* The text is a whole value, or after json_scan_to_name a JSON_NAME. */
static inline bool json_scan_if_text(struct json_scanner *scanner, struct json_slice text)
{
    if ((size_t)(scanner->end - scanner->at) < text.length ||
        !json_bytes_equal(scanner->at, text.data, text.length))
        return false;
    scanner->at += text.length;
    return true;
}

/* The same as json_scan_to_name, and quicker after a member. */
static inline bool json_scan_to_next_name(struct json_scanner *scanner)
{
    if (scanner->just_opened || scanner->end - scanner->at < 2 ||
        memcmp(scanner->at, ",\"", 2) != 0)
        return json_scan_to_name(scanner);
    scanner->at++;
    return true;
}

/* A number with 1 to 12 digits before its point and 1 to 6 after it. */
bool json_scan_if_millionths(struct json_scanner *scanner, int64_t *millionths);

/* More than 9 for any other byte. */
static inline unsigned json_digit(char byte)
{
    return (unsigned char)byte - (unsigned)'0';
}

static inline bool json_scan_if_count(struct json_scanner *scanner, int64_t *count)
{
    const char *start = scanner->at, *at = start, *end = scanner->end;
    uint64_t value = 0;

    if (end - at >= 2 && at[1] == ',' && json_digit(*at) <= 9) {
        *count = json_digit(*at);
        scanner->at++;
        return true;
    }
    for (; at < end && json_digit(*at) <= 9; at++)
        value = value * 10 + json_digit(*at);
    if (at == start || (*start == '0' && at > start + 1) || at - start > JSON_SAFE_DIGITS ||
        value > INT64_MAX || (at < end && (*at == '.' || *at == 'e' || *at == 'E')))
        return false;
    *count = (int64_t)value;
    scanner->at = at;
    return true;
}
