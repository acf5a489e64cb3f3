#include "lib/findings/memory_trend.h"

#include "lib/findings/launch.h"
#include "lib/util/clock.h"

enum {
    LEAST_SLOTS = 3,
    SECTIONS = 6,
    /* The first tenth of a run is its start-up, and the last must still show growth. */
    EDGE_FRACTION = 10,
    /* Data in memory is within this factor of its size in a file. */
    LOADING_FACTOR = 4,
};

/* How far the growth in a section may be from the mean, as a factor either way. */
#define UNEVENNESS 2.5
/* Of what is held. */
#define LEAST_GROWTH 0.1

/* The series of one node, or the sums of so many. */
struct history {
    const struct node_row *node;
    const struct series *memory, *reads;
    double nodes;
    int64_t until_us; /* NONE once the job has ended; while it runs, the node's row is newer */
};

static const struct series *find_series(const struct profile *profile, const char *node,
                                        const char *metric)
{
    struct series_row key = {
        .scope = node ? "node" : "job", .node = node, .rank = NONE, .metric = metric};
    const struct series_row *row = table_find(&profile->series, &key);

    return row && row->slots.length ? &row->slots : NULL;
}

/* The mean of each slot that lies wholly between the two times. Returns how many. */
static int take_means(const struct series *series, int64_t from_us, int64_t to_us, double *means)
{
    int count = 0;

    for (int64_t i = 0; series && i < series->length; i++) {
        double start_s = (double)series->start_s + (double)i * (double)series->width_s;

        if (start_s >= seconds_of_us(from_us) &&
            start_s + (double)series->width_s <= seconds_of_us(to_us))
            means[count++] = (double)or_zero(series->values[i]) / (double)series->width_s;
    }
    return count;
}

static double mean(const double *values, int from, int to)
{
    double sum = 0;

    for (int i = from; i < to; i++)
        sum += values[i];
    return sum / (to - from);
}

/* From the slots [first, second) to the slots [second, end), for each slot. */
static double rise(const double *levels, int first, int second, int end)
{
    return (mean(levels, second, end) - mean(levels, first, second)) / ((end - first) / 2.0);
}

static bool is_near(double value, double expected, double factor)
{
    return value * factor >= expected && value <= expected * factor;
}

/* The rise for each slot; 0 unless it is steady. */
static double steady_rise(const double *levels, int count)
{
    int sections = count < SECTIONS ? count : SECTIONS;
    int tail = count < 2 * EDGE_FRACTION ? 1 : count / EDGE_FRACTION;
    double overall = rise(levels, 0, count / 2, count);

    for (int i = 0; i + 2 <= sections; i++)
        if (!is_near(rise(levels, i * count / sections, (i + 1) * count / sections,
                          (i + 2) * count / sections),
                     overall, UNEVENNESS))
            return 0;
    return rise(levels, count - 2 * tail, count - tail, count) * UNEVENNESS >= overall ? overall
                                                                                       : 0;
}

double memory_trend_seconds_left(const struct memory_trend *trend)
{
    if (trend->node->memory_bytes <= 0)
        return NAN;
    return fmax((double)trend->node->memory_bytes - trend->last_bytes, 0) / trend->bytes_per_s;
}

/* Takes the trend on for the seconds that the series lacks. False if the peak shows that it ended.
 */
static bool carry_on(struct memory_trend *trend, double seconds)
{
    double expected = trend->bytes_per_s * seconds;
    double seen = (double)trend->node->stats.step.peak_memory_bytes - trend->last_bytes;

    trend->last_bytes += fmax(fmin(expected, seen), 0);
    return seconds == 0 || seen * UNEVENNESS >= expected;
}

static bool is_worse(const struct memory_trend *trend, const struct memory_trend *than)
{
    if (trend->is_running != than->is_running)
        return trend->is_running;
    return memory_trend_seconds_left(trend) < memory_trend_seconds_left(than);
}

/* `end_us` is NONE if the step or job still runs. */
static void consider(const struct history *history, int64_t from_us, int64_t end_us,
                     struct least_growth least, struct memory_trend *worst)
{
    double levels[SERIES_SLOTS], reads[SERIES_SLOTS];
    int64_t to_us = value_min(end_us, history->node->end_us);

    if (!(seconds_between(from_us, to_us) >= least.seconds))
        return;

    int64_t plotted_us = value_min(to_us, history->until_us);
    int64_t settled_us = from_us + (plotted_us - from_us) / EDGE_FRACTION;
    int count = take_means(history->memory, settled_us, plotted_us, levels);
    /* The last slot may hold the program's exit. */
    if (count > LEAST_SLOTS && levels[count - 1] < levels[count - 2])
        count--;
    if (count < LEAST_SLOTS)
        return;

    double width_s = (double)history->memory->width_s;
    double all_per_s = steady_rise(levels, count) / width_s;
    int read_slots = take_means(history->reads, settled_us, plotted_us, reads);
    struct memory_trend trend = {
        .node = history->node,
        .seconds = seconds_between(from_us, to_us),
        .seconds_since = seconds_between(to_us, history->node->end_us),
        .is_running = !known(end_us),
        .bytes_per_s = all_per_s / history->nodes,
        .last_bytes = (levels[count - 1] + all_per_s * width_s / 2) / history->nodes,
        .is_loading = read_slots && is_near(mean(reads, 0, read_slots), all_per_s, LOADING_FACTOR),
    };
    if (carry_on(&trend, seconds_between(plotted_us, to_us)) &&
        trend.bytes_per_s * trend.seconds > fmax(least.bytes, LEAST_GROWTH * trend.last_bytes) &&
        (!worst->node || is_worse(&trend, worst)))
        *worst = trend;
}

/* Each step frees its memory as it ends, so steps that fill most of the job are judged one by one.
 */
static void consider_steps(const struct profile *profile, const struct history *history,
                           struct least_growth least, struct memory_trend *worst)
{
    const struct node_row *node = history->node;
    double in_steps_s = 0;

    TABLE_FOR_EACH (const struct step_row, step, &profile->steps) {
        if (step->row.other || text_equal(step->step, "batch"))
            continue;
        in_steps_s += seconds_between(step->start_us, value_min(step->end_us, node->end_us));
        consider(history, step->start_us, step->end_us, least, worst);
    }
    if (2 * in_steps_s < seconds_between(node->start_us, node->end_us))
        consider(history, node->start_us,
                 text_equal(profile->state, "running") ? NONE : node->end_us, least, worst);
}

struct memory_trend memory_trend_find(const struct profile *profile, struct least_growth least)
{
    struct memory_trend worst = {0};

    TABLE_FOR_EACH (const struct node_row, node, single_nodes(profile)) {
        /* A large job has no series for single nodes; each is then taken to be the average. */
        const char *scope = find_series(profile, node->node, MEMORY_METRIC) ? node->node : NULL;
        struct history history = {node, find_series(profile, scope, MEMORY_METRIC),
                                  find_series(profile, scope, "read_bytes"),
                                  scope ? 1 : (double)value_max(profile->job.node_count, 1),
                                  profile->job.tables_updated_us};

        if (node->node && history.memory)
            consider_steps(profile, &history, least, &worst);
        if (!scope && worst.node)
            break;
    }
    return worst;
}
