#include "daemon/collector/time/suspension.h"

#include <sys/param.h>

void suspension_update(struct suspension *suspension, struct suspension_reading reading)
{
    suspension->span = (struct time_span){
        reading.last_us - (reading.total_us - suspension->earlier_us), reading.last_us};
}

/* A suspension is seen one sample late, and so may seem to begin in the interval before. */
void suspension_fit_to_interval(struct suspension *suspension, const struct step *step)
{
    struct time_span *span = &suspension->span;

    if (span_length_us(*span) && span->from_us < step->previous_tick_us) {
        span->to_us += step->previous_tick_us - span->from_us;
        span->from_us = step->previous_tick_us;
    }
    span->to_us = MIN(span->to_us, step->tick_us);
}

void suspension_end_interval(struct suspension *suspension, struct step *step)
{
    struct time_span span = suspension->span;

    if (span_length_us(span))
        series_spread(profile_job_series(step->profile, "suspended_us"), span.from_us, span.to_us,
                      span_length_us(span));
    value_add(&step->profile->job.suspended_us, span_length_us(span));
    *suspension = (struct suspension){.earlier_us = suspension->earlier_us + span_length_us(span)};
}

int64_t suspension_running_us(const struct suspension *suspension, struct time_span span)
{
    return span_length_us(span) - span_length_us(span_overlap(suspension->span, span));
}

void suspension_spread_around(const struct suspension *suspension, struct series *series,
                              struct time_span span, int64_t amount)
{
    struct time_span stopped = span_overlap(suspension->span, span);
    int64_t running_us = suspension_running_us(suspension, span);

    if (!span_length_us(stopped) || !running_us) {
        series_spread(series, span.from_us, span.to_us, amount);
        return;
    }

    int64_t before = (int64_t)((__int128)amount * (stopped.from_us - span.from_us) / running_us);
    if (before)
        series_spread(series, span.from_us, stopped.from_us, before);
    if (amount > before)
        series_spread(series, stopped.to_us, span.to_us, amount - before);
}
