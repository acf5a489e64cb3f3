#include "daemon/collector/counter_series.h"

#include "daemon/collector/part.h"

static const struct {
    const char *name;
    size_t offset;
} metrics[SERIES_COUNTERS] = {
    {"cpu_us", offsetof(struct counters, usage.cpu_user_us)},
    {"cpu_us", offsetof(struct counters, usage.cpu_system_us)},
    {"read_bytes", offsetof(struct counters, usage.read_bytes)},
    {"write_bytes", offsetof(struct counters, usage.write_bytes)},
    {"tcp_tx_bytes", offsetof(struct counters, net.tcp_tx_bytes)},
    {"tcp_rx_bytes", offsetof(struct counters, net.tcp_rx_bytes)},
    {"retransmits", offsetof(struct counters, net.retransmits)},
};

void counter_series_extend(struct counter_series *series, struct step *step)
{
    struct totals totals;

    record_init(totals_columns, &totals);
    part_sum_totals(step, &totals);
    for (size_t i = 0; i < SERIES_COUNTERS; i++) {
        int64_t total = *(int64_t *)((char *)&totals.counters + metrics[i].offset);
        int64_t increase = total - series->totals[i];

        if (increase <= 0)
            continue;
        series->totals[i] = total;
        series_spread(profile_job_series(step->profile, metrics[i].name), step->previous_tick_us,
                      step->tick_us, increase);
        series_spread(profile_node_series(step->profile, step->request.node, metrics[i].name),
                      step->previous_tick_us, step->tick_us, increase);
    }
    record_clear(totals_columns, &totals);
}
