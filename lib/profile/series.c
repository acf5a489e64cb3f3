#include "lib/profile/series.h"

#include <sys/param.h>

#include "lib/profile/value.h"
#include "lib/util/clock.h"

static int64_t last_slot_s(const struct series *series)
{
    return series->start_s + (series->length - 1) * series->width_s;
}

static int64_t *slot_at(struct series *series, int64_t time_s)
{
    return &series->values[(time_s - series->start_s) / series->width_s];
}

/* `into` must already cover `from`. */
static void add_slots(struct series *into, const struct series *from)
{
    for (int64_t i = 0; i < from->length; i++)
        value_add(slot_at(into, from->start_s + i * from->width_s), from->values[i]);
}

void series_cover(struct series *series, int64_t first_s, int64_t last_s, int64_t width_s)
{
    if (series->length) {
        first_s = MIN(first_s, series->start_s);
        last_s = MAX(last_s, last_slot_s(series));
        width_s = MAX(width_s, series->width_s);
    }
    while (last_s / width_s - first_s / width_s >= SERIES_SLOTS)
        width_s *= 2;

    int64_t start_s = first_s - first_s % width_s;
    if (start_s != series->start_s || width_s != series->width_s) {
        struct series old = *series;

        *series = (struct series){.start_s = start_s, .width_s = width_s};
        add_slots(series, &old);
    }
    series->length = (last_s - start_s) / width_s + 1;
}

void series_add(struct series *series, int64_t time_us, int64_t amount)
{
    int64_t time_s = or_zero(time_us) / US_PER_S;

    series_cover(series, time_s, time_s, 1);
    value_add(slot_at(series, time_s), amount);
}

void series_spread(struct series *series, int64_t from_us, int64_t to_us, int64_t amount)
{
    if (!known(from_us) || to_us <= from_us || !known(amount)) {
        series_add(series, to_us, amount);
        return;
    }
    series_cover(series, from_us / US_PER_S, (to_us - 1) / US_PER_S, 1);

    __int128 width_us = (__int128)series->width_s * US_PER_S;
    while (from_us < to_us) {
        int64_t until_us = (int64_t)MIN(to_us, (from_us / width_us + 1) * width_us);
        int64_t share = (int64_t)((__int128)amount * (until_us - from_us) / (to_us - from_us));

        value_add(slot_at(series, from_us / US_PER_S), share);
        amount -= share;
        from_us = until_us;
    }
}

void series_take_back(struct series *series, int64_t amount)
{
    for (int64_t slot = series->length - 1; slot >= 0 && amount > 0; slot--) {
        int64_t taken = value_min(or_zero(series->values[slot]), amount);

        series->values[slot] -= taken;
        amount -= taken;
    }
}

void series_merge(struct series *into, const struct series *from)
{
    if (!from->length)
        return;
    series_cover(into, from->start_s, last_slot_s(from), from->width_s);
    add_slots(into, from);
}

int64_t series_total(const struct series *series)
{
    int64_t total = NONE;

    for (int64_t i = 0; i < series->length; i++)
        value_add(&total, series->values[i]);
    return total;
}
