/* Arithmetic on stretches of time. */
#pragma once

#include <stdint.h>

#include "lib/util/buffer.h"

struct time_span {
    int64_t from_us, to_us;
};

static inline int64_t span_length_us(struct time_span span)
{
    return span.to_us > span.from_us ? span.to_us - span.from_us : 0;
}

struct time_span span_overlap(struct time_span a, struct time_span b);

/* Adds to a list of them. */
void spans_add(struct buffer *spans, struct time_span span);
/* How much of `within` at least one of them covers. Empties the list. */
int64_t spans_take_cover_us(struct buffer *spans, struct time_span within);

/* A lower bound on the time in which at least one of several threads was busy, where only each
 * one's amount and its span are known: amounts add up if their spans do not overlap. `{0}` is new.
 */
struct busy_bound {
    int64_t sum_us, largest_us;
    struct time_span last;
    int64_t last_us, before_last_us; /* the amount of `last`; the end of the span before it */
};

/* Works best if they come in the order of their spans. */
void busy_bound_add(struct busy_bound *bound, struct time_span span, int64_t amount_us);
int64_t busy_bound_us(const struct busy_bound *bound);
