#include "daemon/collector/time/spans.h"

#include <stdlib.h>
#include <sys/param.h>

struct time_span span_overlap(struct time_span a, struct time_span b)
{
    return (struct time_span){MAX(a.from_us, b.from_us), MIN(a.to_us, b.to_us)};
}

void spans_add(struct buffer *spans, struct time_span span)
{
    buffer_append(spans, &span, sizeof span);
}

static int compare_starts(const void *a, const void *b)
{
    const struct time_span *first = a, *second = b;

    return (first->from_us > second->from_us) - (first->from_us < second->from_us);
}

int64_t spans_take_cover_us(struct buffer *spans, struct time_span within)
{
    struct time_span *all = (struct time_span *)spans->data;
    size_t count = spans->length / sizeof *all;
    int64_t cover_us = 0;

    if (count)
        qsort(all, count, sizeof *all, compare_starts);
    for (size_t i = 0; i < count; i++) {
        cover_us += span_length_us(span_overlap(all[i], within));
        within.from_us = MAX(within.from_us, all[i].to_us);
    }
    buffer_free(spans);
    return cover_us;
}

/* Of two that overlap, the one that was busy for more of its span stays: a shell's commands then
 * take the place of the shell that waits for them. */
void busy_bound_add(struct busy_bound *bound, struct time_span span, int64_t amount_us)
{
    if (amount_us <= 0)
        return;
    bound->largest_us = MAX(bound->largest_us, amount_us);
    if (span.from_us >= bound->last.to_us)
        bound->before_last_us = bound->last.to_us;
    else if (span.from_us >= bound->before_last_us &&
             (__int128)amount_us * span_length_us(bound->last) >
                 (__int128)bound->last_us * span_length_us(span))
        bound->sum_us -= bound->last_us;
    else
        return;
    bound->sum_us += amount_us;
    bound->last = span;
    bound->last_us = amount_us;
}

int64_t busy_bound_us(const struct busy_bound *bound)
{
    return MAX(bound->sum_us, bound->largest_us);
}
