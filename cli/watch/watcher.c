#include "cli/watch/watcher.h"

#include <string.h>
#include <utlist.h>

#include "lib/findings/stall.h"
#include "lib/profile/trend.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"
#include "lib/util/text.h"

enum {
    HISTORY = 2 * TREND_SLOTS,
    MIN_INTERVAL_US = 50000,
    MIN_CHECKPOINT_INTERVAL_US = 6 * US_PER_S, /* a checkpoint that comes sooner is not shown */
    STALL_CHECK_PAUSE_US_PER_NODE = 10,
};

struct gauge_history {
    double values[GAUGE_COUNT][HISTORY];
    size_t count;
};

struct watched_node {
    char *name;
    struct pulse pulse;
    struct reading reading;
    struct gauge_history *history; /* only if it has lines of its own */
    bool in_round, ended;
    UT_hash_handle hh;
};

struct watched_step {
    char *name;
    struct watched_node *nodes;
    size_t in_round, ended; /* nodes; the second counts those that ended before this round */
    struct gauge_history history;
    struct watched_step *next;
};

bool watcher_is_full(const struct watcher *watcher)
{
    return known(watcher->max_lines) && watcher->display.lines >= watcher->max_lines;
}

/* Returns how many nodes there are, or 0 if one of them has not been heard from. */
static size_t sum_progress(const struct watcher *watcher, struct job_progress *progress)
{
    size_t nodes = 0;

    for (const struct watched_step *step = watcher->steps; step; step = step->next) {
        if (HASH_COUNT(step->nodes) < step->nodes->pulse.node_count)
            return 0;
        for (const struct watched_node *node = step->nodes; node; node = node->hh.next, nodes++)
            record_merge(job_progress_columns, progress, &node->pulse.progress);
    }
    return nodes;
}

static void check_for_stall(struct watcher *watcher)
{
    struct job_progress progress;
    /* At first the server sends the pulses of one step after another, so not all steps are known
     * yet. Until they are, only a stall of one launch's ranks can be recognised. */
    bool is_whole = watcher->sees_whole_job && watcher->has_caught_up;
    struct job job = {.step = is_whole ? NULL : "", .start_us = watcher->start_us, .end_us = NONE};

    record_init(job_progress_columns, &progress);

    size_t nodes = sum_progress(watcher, &progress);
    buffer_set_length(&watcher->stall, 0);
    if (nodes && (watcher->has_caught_up || progress.ranks_in_mpi > 0) &&
        stall_lasts(&progress, &job, watcher->findings)) {
        stall_describe(&progress, &job, &watcher->stall);
        watcher->stall_advice = stall_advice(&progress);
    }
    record_clear(job_progress_columns, &progress);
    /* This check visits every node. With a line for each of many nodes, that would take quadratic
     * time, so limit its rate. */
    if (nodes > MAX_SEPARATE_NODES && watcher->summarise == SUMMARISE_NEVER)
        watcher->next_stall_check_us =
            clock_monotonic_us() + STALL_CHECK_PAUSE_US_PER_NODE * (int64_t)nodes;
}

static void show(struct watcher *watcher, struct gauge_history *history, struct reading *reading)
{
    if (!reading->since_start) {
        for (size_t i = 0; i < GAUGE_COUNT; i++) {
            double *values = history->values[i];

            memmove(values, values + 1, (HISTORY - 1) * sizeof *values);
            values[HISTORY - 1] = reading->values[i];
            if (history->count + 1 >= HISTORY)
                reading->trends[i] = trend_percent(values, HISTORY);
        }
        history->count++;
    }
    if (clock_monotonic_us() >= watcher->next_stall_check_us)
        check_for_stall(watcher);
    reading->stall = watcher->stall.length ? watcher->stall.data : NULL;
    reading->stall_advice = watcher->stall_advice;
    reading->uncounted_io = &watcher->uncounted_io;
    if (!watcher_is_full(watcher))
        display_reading(&watcher->display, reading);
}

static void end_round(struct watcher *watcher, struct watched_step *step)
{
    const struct reading **readings = xcalloc(step->in_round + 1, sizeof *readings);
    size_t count = 0;

    for (struct watched_node *node = step->nodes; node; node = node->hh.next) {
        if (!node->in_round)
            continue;
        readings[count++] = &node->reading;
        node->in_round = false;
        step->ended += node->ended;
    }
    if (count) {
        struct reading summary = reading_summarise(readings, count);
        show(watcher, &step->history, &summary);
    }
    step->in_round = 0;
    free(readings);
}

static void warn_of_missing_layers(struct watcher *watcher, const struct pulse *pulse)
{
    struct buffer missing = {0};

    for (const struct gauge *gauge = gauges; gauge < gauges + GAUGE_COUNT; gauge++) {
        if (!gauge->layer || words_contain(&pulse->layers, gauge->layer) ||
            words_contain(&watcher->missing_layers, gauge->layer))
            continue;
        words_add(&watcher->missing_layers, gauge->layer);
        buffer_printf(&missing, "%s%s", missing.length ? "," : "", gauge->layer);
    }
    if (missing.length)
        log_line("some columns are empty: step %s does not measure %s; next time add that to "
                 "--dcprof=LIST, or use --dcprof alone for every layer",
                 pulse->step, missing.data);
    if (!words_contain(&pulse->layers, "time") &&
        !words_contain(&watcher->missing_layers, "time")) {
        words_add(&watcher->missing_layers, "time");
        log_line("step %s lacks the time layer: there is no split, and a deadlock in MPI looks "
                 "like work",
                 pulse->step);
    }
    buffer_free(&missing);
}

static void warn_of_uncounted_io(struct watcher *watcher, const struct pulse *pulse)
{
    for (size_t i = 0; i < pulse->uncounted_io.count; i++) {
        const char *way = pulse->uncounted_io.items[i];

        if (!words_contain(&watcher->uncounted_io, way))
            log_line("read and write leave out the job's I/O through %s",
                     text_equal(way, "mapped") ? "mapped files" : way);
        words_add(&watcher->uncounted_io, way);
    }
}

static struct watched_step *step_for(struct watcher *watcher, const struct pulse *pulse)
{
    char *name = xasprintf("%s %s", pulse->step, pulse->run);
    struct watched_step *step = watcher->steps;

    while (step && strcmp(step->name, name) != 0)
        step = step->next;
    if (!step) {
        step = xcalloc(1, sizeof *step);
        step->name = xstrdup(name);
        LL_PREPEND(watcher->steps, step);
        warn_of_missing_layers(watcher, pulse);
    }
    free(name);
    return step;
}

static struct watched_node *add_node(struct watched_step *step, const char *name)
{
    struct watched_node *node = xcalloc(1, sizeof *node);

    node->name = xstrdup(name);
    record_init(pulse_columns, &node->pulse);
    HASH_ADD_KEYPTR(hh, step->nodes, node->name, strlen(name), node);
    return node;
}

static void destroy_step(struct watcher *watcher, struct watched_step *step)
{
    struct watched_node *node = step->nodes;

    HASH_CLEAR(hh, step->nodes);
    for (struct watched_node *next; node; node = next) {
        next = node->hh.next;
        record_clear(pulse_columns, &node->pulse);
        free(node->history);
        free(node->name);
        free(node);
    }
    LL_DELETE(watcher->steps, step);
    free(step->name);
    free(step);
}

/* A round ends when every node that is still running has sent a pulse, or when one sends its
 * second. */
static void advance(struct watcher *watcher, struct watched_step *step, struct watched_node *node,
                    struct pulse *pulse)
{
    node->reading = reading_between(node->pulse.step ? &node->pulse : NULL, pulse);
    record_clear(pulse_columns, &node->pulse);
    node->pulse = *pulse;

    if (watcher->summarise == SUMMARISE_ALWAYS ||
        (watcher->summarise == SUMMARISE_IF_LARGE && pulse->node_count > MAX_SEPARATE_NODES)) {
        node->in_round = true;
        if ((int64_t)(++step->in_round + step->ended) >= pulse->node_count)
            end_round(watcher, step);
    } else {
        if (!node->history)
            node->history = xcalloc(1, sizeof *node->history);
        show(watcher, node->history, &node->reading);
        step->ended += node->ended;
    }
}

void watcher_add(struct watcher *watcher, struct pulse *pulse)
{
    struct watched_step *step = step_for(watcher, pulse);
    bool final = text_equal(pulse->part.kind, "final");
    int64_t least_us =
        text_equal(pulse->part.kind, "checkpoint") ? MIN_CHECKPOINT_INTERVAL_US : MIN_INTERVAL_US;
    int64_t node_count = pulse->node_count;
    struct watched_node *node;

    watcher->batch_ended |= final && text_equal(pulse->step, "batch");
    HASH_FIND_STR(step->nodes, pulse->part.node, node);
    if (node && !final && pulse->time_us - node->pulse.time_us < least_us) {
        record_clear(pulse_columns, pulse);
        return;
    }
    if (!node)
        node = add_node(step, pulse->part.node);
    if (node->in_round)
        end_round(watcher, step);
    node->ended = final;
    watcher->has_caught_up |= node->pulse.step != NULL;
    if (!watcher->start_us || (known(pulse->start_us) && pulse->start_us < watcher->start_us))
        watcher->start_us = pulse->start_us;
    warn_of_uncounted_io(watcher, pulse);
    advance(watcher, step, node, pulse);
    if (final && (int64_t)step->ended >= node_count)
        destroy_step(watcher, step);
}

void watcher_flush(struct watcher *watcher)
{
    for (struct watched_step *step = watcher->steps; step; step = step->next)
        end_round(watcher, step);
}

void watcher_clear(struct watcher *watcher)
{
    while (watcher->steps)
        destroy_step(watcher, watcher->steps);
    words_clear(&watcher->missing_layers);
    words_clear(&watcher->uncounted_io);
    buffer_free(&watcher->stall);
}
