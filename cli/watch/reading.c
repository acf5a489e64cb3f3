#include "cli/watch/reading.h"

#include <math.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

#define MIB (1024.0 * 1024)
#define OUTLIER_FACTOR 2

/* X(name, heading, kind, bytes, value in the pulse `p`, layer, of_job, importance, outlier_floor)
 */
// clang-format off
#define GAUGES(X) \
    X(r, "r", LEVEL, false, p->node_wide.runnable, "node", false, 4, 0) \
    X(b, "b", LEVEL, false, p->node_wide.blocked, "node", false, 4, 0) \
    X(swpd_bytes, "swpd", LEVEL, true, p->node_wide.swap_used_bytes, "node", false, 1, 0) \
    X(free_bytes, "free", LEVEL, true, p->node_wide.free_bytes, "node", false, 4, 0) \
    X(buff_bytes, "buff", LEVEL, true, p->node_wide.buffer_bytes, "node", false, 1, 0) \
    X(cache_bytes, "cache", LEVEL, true, p->node_wide.cache_bytes, "node", false, 2, 0) \
    X(si_bytes_per_s, "si", RATE, true, p->node_wide.swap_in_bytes, "node", false, 2, MIB) \
    X(so_bytes_per_s, "so", RATE, true, p->node_wide.swap_out_bytes, "node", false, 2, MIB) \
    X(bi_bytes_per_s, "bi", RATE, true, p->node_wide.block_in_bytes, "node", false, 3, 0) \
    X(bo_bytes_per_s, "bo", RATE, true, p->node_wide.block_out_bytes, "node", false, 3, 0) \
    X(in_per_s, "in", RATE, false, p->node_wide.interrupts, "node", false, 1, 0) \
    X(cs_per_s, "cs", RATE, false, p->node_wide.context_switches, "node", false, 2, 0) \
    X(us, "us", SHARE, false, p->node_wide.cpu_user_us, "node", false, 6, 0) \
    X(sy, "sy", SHARE, false, p->node_wide.cpu_system_us, "node", false, 5, 15) \
    X(id, "id", SHARE, false, p->node_wide.cpu_idle_us, "node", false, 6, 0) \
    X(wa, "wa", SHARE, false, p->node_wide.cpu_iowait_us, "node", false, 5, 15) \
    X(st, "st", SHARE, false, p->node_wide.cpu_steal_us, "node", false, 1, 0) \
    X(fabric_tx_bytes_per_s, "", RATE, true, p->fabric_tx_bytes, "node", false, 0, 0) \
    X(fabric_rx_bytes_per_s, "", RATE, true, p->fabric_rx_bytes, "node", false, 0, 0) \
    X(cpus, "cpus", CPUS, false, counters_cpu_us(&p->totals.counters), NULL, true, 6, 0.5) \
    X(tcp_tx_bytes_per_s, "tx", RATE, true, p->totals.counters.net.tcp_tx_bytes, "net", true, 6, 10 * MIB) \
    X(tcp_rx_bytes_per_s, "rx", RATE, true, p->totals.counters.net.tcp_rx_bytes, "net", true, 6, 10 * MIB) \
    X(retransmits_per_s, "retr", RATE, false, p->totals.counters.net.retransmits, "net", true, 1, 10) \
    X(file_read_bytes_per_s, "read", RATE, true, p->totals.counters.io.file_read_bytes, "io", true, 6, 10 * MIB) \
    X(file_write_bytes_per_s, "write", RATE, true, p->totals.counters.io.file_write_bytes, "io", true, 6, 10 * MIB) \
    X(syscalls_per_s, "calls", RATE, false, p->totals.counters.calls.syscalls, "syscalls", true, 5, 10000) \
    X(compute_percent, "cmp", SPLIT, false, p->totals.time.compute_us, NULL, false, 6, 25) \
    X(mpi_percent, "mpi", SPLIT, false, p->totals.time.mpi_us, NULL, false, 6, 0) \
    X(gpu_wait_percent, "gpu", SPLIT, false, p->totals.time.gpu_wait_us, NULL, false, 2, 0) \
    X(file_io_percent, "io", SPLIT, false, p->totals.time.file_io_us, NULL, false, 6, 0) \
    X(network_percent, "net", SPLIT, false, p->totals.time.network_us, NULL, false, 5, 0) \
    X(kernel_percent, "krn", SPLIT, false, p->totals.time.kernel_us, NULL, false, 4, 0) \
    X(sleep_percent, "slp", SPLIT, false, p->totals.time.sleep_us, NULL, false, 6, 0) \
    X(cpu_wait_percent, "rdy", SPLIT, false, p->totals.time.cpu_wait_us, NULL, false, 6, 0)
// clang-format on

#define AS_READER(name, heading, kind, bytes, value, ...) \
    static int64_t read_##name(const struct pulse *p)     \
    {                                                     \
        return value;                                     \
    }
GAUGES(AS_READER)

#define AS_GAUGE(name, heading, kind, bytes, value, ...) \
    {#name, heading, GAUGE_##kind, bytes, read_##name, __VA_ARGS__},
const struct gauge gauges[] = {GAUGES(AS_GAUGE)};

bool gauge_is_lower_bound(const struct gauge *gauge, const struct reading *reading)
{
    return reading->sampled &&
           (text_equal(gauge->layer, "io") || text_equal(gauge->layer, "syscalls"));
}

static double growth(int64_t before, int64_t now)
{
    return known(now) && now >= before ? (double)(now - or_zero(before)) : NAN;
}

static double gauge_growth(const struct gauge *gauge, const struct pulse *before,
                           const struct pulse *now)
{
    return growth(before ? gauge->read(before) : 0, gauge->read(now));
}

static double ratio(double amount, double whole)
{
    return whole > 0 ? amount / whole : NAN;
}

struct reading reading_between(const struct pulse *before, const struct pulse *now)
{
    double job_us = growth(before ? before->time_us : now->start_us, now->time_us);
    double node_us = growth(before ? before->node_wide.elapsed_us : 0, now->node_wide.elapsed_us);
    double cpu_us = 0;
    struct reading reading = {
        .step = now->step,
        .node = now->part.node,
        .nodes = 1,
        .time_us = now->time_us,
        .interval_us = isnan(job_us) ? NONE : (int64_t)job_us,
        .since_start = !before,
        .sampled = now->syscall_coverage<1, .suspended = growth(before ? before->suspended_us : 0,
                                                                now->suspended_us)> 0,
        .idle_us = progress_idle_us(&now->progress, now->time_us)};

    for (size_t i = 0; i < GAUGE_COUNT; i++) {
        if (gauges[i].kind == GAUGE_SHARE)
            cpu_us += fmax(0, gauge_growth(&gauges[i], before, now));
        if (gauges[i].kind == GAUGE_SPLIT)
            reading.split_us += fmax(0, gauge_growth(&gauges[i], before, now));
    }
    for (size_t i = 0; i < GAUGE_COUNT; i++) {
        const struct gauge *gauge = &gauges[i];
        double amount = gauge_growth(gauge, gauge->kind == GAUGE_LEVEL ? NULL : before, now);

        /* Rounding may make a share of the time fall by a few microseconds between pulses. */
        if (gauge->kind == GAUGE_SPLIT && known(gauge->read(now)))
            amount = fmax(0, amount);

        const double wholes[] = {[GAUGE_LEVEL] = 1,
                                 [GAUGE_RATE] = (gauge->of_job ? job_us : node_us) / US_PER_S,
                                 [GAUGE_SHARE] = cpu_us / 100,
                                 [GAUGE_CPUS] = job_us,
                                 [GAUGE_SPLIT] = reading.split_us / 100};

        reading.values[i] = ratio(amount, wholes[gauge->kind]);
        reading.trends[i] = NAN;
    }
    return reading;
}

static int compare_outliers(const void *first, const void *second)
{
    const struct outlier *a = first, *b = second;

    return (a->value > b->value) - (a->value < b->value);
}

/* `sorted` holds every node's value of one gauge. */
static void note_outlier(struct reading *summary, const struct outlier *sorted, size_t count)
{
    double floor = gauges[sorted->gauge].outlier_floor, median = sorted[count / 2].value;
    struct outlier lowest = sorted[0], highest = sorted[count - 1];
    struct outlier worst = median - lowest.value > highest.value - median ? lowest : highest;

    worst.median = median;
    if (floor > 0 && summary->outlier_count < MAX_OUTLIERS && fabs(worst.value - median) >= floor &&
        fmax(worst.value, median) >= OUTLIER_FACTOR * fmin(worst.value, median))
        summary->outliers[summary->outlier_count++] = worst;
}

static void summarise_gauge(struct reading *summary, size_t gauge,
                            const struct reading *const *readings, size_t count)
{
    struct outlier *values = xcalloc(count, sizeof *values);
    size_t measured = 0;
    double sum = 0, weights = 0;

    for (size_t i = 0; i < count; i++) {
        if (isnan(readings[i]->values[gauge]))
            continue;
        values[measured++] =
            (struct outlier){readings[i]->node, gauge, readings[i]->values[gauge], NAN};

        double weight = gauges[gauge].kind == GAUGE_SPLIT ? readings[i]->split_us : 1;
        sum += weight * readings[i]->values[gauge];
        weights += weight;
    }
    summary->values[gauge] = !measured ? NAN : gauges[gauge].of_job ? sum : sum / weights;
    summary->trends[gauge] = NAN;
    qsort(values, measured, sizeof *values, compare_outliers);
    if (measured > 2)
        note_outlier(summary, values, measured);
    free(values);
}

struct reading reading_summarise(const struct reading *const *readings, size_t count)
{
    struct reading summary = {
        .step = readings[0]->step, .nodes = count, .since_start = true, .idle_us = NONE};

    for (size_t i = 0; i < count; i++) {
        summary.time_us = value_max(summary.time_us, readings[i]->time_us);
        summary.interval_us = value_max(summary.interval_us, readings[i]->interval_us);
        summary.since_start &= readings[i]->since_start;
        summary.sampled |= readings[i]->sampled;
        summary.suspended |= readings[i]->suspended;
        summary.idle_us = value_min(summary.idle_us, readings[i]->idle_us);
    }
    for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
        summarise_gauge(&summary, gauge, readings, count);
    return summary;
}
