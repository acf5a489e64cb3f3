/* A piece of a line, and the few ways in which log parsers take one apart. Nothing here copies,
 * allocates or needs a NUL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *at;
    const char *end;
};

static inline struct span span_of(const char *text)
{
    return (struct span){text, text + strlen(text)};
}

static inline struct span span_at(const void *data, size_t length)
{
    return (struct span){data, (const char *)data + length};
}

static inline size_t span_length(struct span span)
{
    return (size_t)(span.end - span.at);
}

static inline bool span_empty(struct span span)
{
    return span.at == span.end;
}

static inline bool span_starts(struct span span, const char *text)
{
    return span_length(span) >= strlen(text) && memcmp(span.at, text, strlen(text)) == 0;
}

static inline bool span_ends(struct span span, const char *text)
{
    return span_length(span) >= strlen(text) &&
           memcmp(span.end - strlen(text), text, strlen(text)) == 0;
}

static inline bool span_is(struct span span, const char *text)
{
    return span_length(span) == strlen(text) && span_starts(span, text);
}

/* Where `text` first occurs, or NULL. On lines this short, memmem spends its time preparing. */
static inline const char *span_find(struct span span, const char *text)
{
    for (; !span_empty(span) && (span.at = memchr(span.at, *text, span_length(span))); span.at++)
        if (span_starts(span, text))
            return span.at;
    return NULL;
}

/* For uthash's BYHASHVALUE calls: a word at a time, where its own hash takes a byte. */
static inline unsigned span_hash(struct span span)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = 0, word;

    for (; span_length(span) >= sizeof word; span.at += sizeof word) {
        memcpy(&word, span.at, sizeof word);
        hash = (hash ^ word) * odd;
        hash ^= hash >> 32;
    }
    for (word = 0; !span_empty(span); span.at++)
        word = word << 8 | (uint8_t)*span.at;
    return (unsigned)__builtin_bswap64((hash ^ word) * odd);
}

/* What follows the first `text`; empty if there is none. */
static inline struct span span_after(struct span span, const char *text)
{
    const char *found = span_find(span, text);

    return (struct span){found ? found + strlen(text) : span.end, span.end};
}

/* What comes before the first `text`; everything if there is none. */
static inline struct span span_before(struct span span, const char *text)
{
    const char *found = span_find(span, text);

    return (struct span){span.at, found ? found : span.end};
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline void span_skip_blanks(struct span *span)
{
    while (span->at < span->end && is_blank(*span->at))
        span->at++;
}

static inline struct span span_trim(struct span span)
{
    span_skip_blanks(&span);
    while (span.at < span.end && is_blank(span.end[-1]))
        span.end--;
    return span;
}

/* Each span_take call consumes the front of the span if it matches, and otherwise nothing. */
static inline bool span_take(struct span *span, const char *text)
{
    if (!span_starts(*span, text))
        return false;
    span->at += strlen(text);
    return true;
}

/* Up to 18 digits, which cannot overflow. */
static inline bool span_take_number(struct span *span, int64_t *number)
{
    const char *at = span->at;
    uint64_t value = 0;

    for (uint64_t digit; at < span->end && (digit = (uint8_t)*at - (uint64_t)'0') <= 9; at++)
        value = value * 10 + digit;
    if (at == span->at || at - span->at > 18)
        return false;
    span->at = at;
    *number = (int64_t)value;
    return true;
}

/* A point and its digits, in billionths; 0 if there is no point. */
static inline void span_take_fraction(struct span *span, int64_t *billionths)
{
    static const int32_t scales[] = {0,     100000000, 10000000, 1000000, 100000,
                                     10000, 1000,      100,      10,      1};
    int64_t value = 0;

    *billionths = 0;
    if (!span_take(span, "."))
        return;

    struct span digits = {span->at, span_length(*span) > 9 ? span->at + 9 : span->end};
    span_take_number(&digits, &value);
    *billionths = value * scales[digits.at - span->at];
    for (span->at = digits.at; !span_empty(*span) && is_digit(*span->at);)
        span->at++;
}

/* Seconds such as 12 or 0.25, as nanoseconds. The sum of two cannot overflow. */
static inline bool span_take_seconds(struct span *span, int64_t *ns)
{
    struct span rest = *span;
    int64_t whole;

    if (!span_take_number(&rest, &whole) || whole >= 4000000000)
        return false;
    span_take_fraction(&rest, ns);
    *ns += whole * 1000000000;
    *span = rest;
    return true;
}

/* HH:MM:SS with any fraction, as nanoseconds since midnight. */
static inline bool span_take_time_of_day(struct span *span, int64_t *ns)
{
    struct span rest = *span;
    int64_t hours, minutes, seconds_ns;

    if (!span_take_number(&rest, &hours) || !span_take(&rest, ":") ||
        !span_take_number(&rest, &minutes) || !span_take(&rest, ":") ||
        !span_take_seconds(&rest, &seconds_ns) || hours > 23 || minutes > 59 ||
        seconds_ns >= INT64_C(61000000000))
        return false;
    *span = rest;
    *ns = (hours * 60 + minutes) * INT64_C(60000000000) + seconds_ns;
    return true;
}
