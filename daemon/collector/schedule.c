#include "daemon/collector/schedule.h"

#include <malloc.h>
#include <sys/param.h>

#include "daemon/collector/layers.h"
#include "daemon/collector/part.h"
#include "daemon/collector/part_stream.h"
#include "daemon/collector/tracker.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"

enum {
    /* Until it hears of a step, the server cannot know that its job is still running. */
    FIRST_PULSE_US = 40000,
    MIN_INTERVAL_US = 100000,
    DEFAULT_INTERVAL_US = 5000000,
};

/* The counters that also have a series, for the job and for the node. */
static const struct {
    const char *name;
    size_t offset;
} metrics[] = {
    {"cpu_us", offsetof(struct counters, usage.cpu_user_us)},
    {"cpu_us", offsetof(struct counters, usage.cpu_system_us)},
    {"read_bytes", offsetof(struct counters, usage.read_bytes)},
    {"write_bytes", offsetof(struct counters, usage.write_bytes)},
    {"tcp_tx_bytes", offsetof(struct counters, net.tcp_tx_bytes)},
    {"tcp_rx_bytes", offsetof(struct counters, net.tcp_rx_bytes)},
    {"retransmits", offsetof(struct counters, net.retransmits)},
};

/* Times are on the monotonic clock. */
struct schedule {
    int64_t interval_us, next_tick_us;
    int64_t checkpoint_gap_us, next_checkpoint_us;
    uint32_t round;
    int64_t in_series[ARRAY_SIZE(metrics)];
};

static const enum part_frame_type frame_types[] = {
    [PART_PULSE] = FRAME_PULSE,
    [PART_CHECKPOINT] = FRAME_CHECKPOINT,
    [PART_FINAL] = FRAME_FINAL,
};

static const struct collector_config *settings;
static struct event *timer;

static void extend_series(struct step *step)
{
    struct totals totals;

    record_init(totals_columns, &totals);
    part_sum_totals(step, &totals);
    for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
        int64_t total = *(int64_t *)((char *)&totals.counters + metrics[i].offset);
        int64_t increase = total - step->schedule->in_series[i];

        if (increase <= 0)
            continue;
        step->schedule->in_series[i] = total;
        series_spread(profile_job_series(step->profile, metrics[i].name), step->previous_tick_us,
                      step->tick_us, increase);
        series_spread(profile_node_series(step->profile, step->request.node, metrics[i].name),
                      step->previous_tick_us, step->tick_us, increase);
    }
    record_clear(totals_columns, &totals);
}

static void send_part(struct step *step, enum part_kind kind)
{
    step->previous_tick_us = step->tick_us;
    step->tick_us = MAX(clock_wall_us(), step->previous_tick_us + 1);
    LAYERS_CALL(tick, step);
    extend_series(step);
    part_stream_send(step, frame_types[kind], ++step->schedule->round, part_build(step, kind));
}

static void set_timer(void)
{
    int64_t next_us = INT64_MAX;

    for (const struct step *step = steps_first(); step; step = step->next)
        if (step->schedule)
            next_us =
                MIN(next_us, MIN(step->schedule->next_tick_us, step->schedule->next_checkpoint_us));
    if (next_us == INT64_MAX) {
        event_del(timer);
        return;
    }

    int64_t wait_us = MAX(next_us - clock_monotonic_us(), 0);
    event_add(timer, &(struct timeval){wait_us / US_PER_S, wait_us % US_PER_S});
}

static void plan_checkpoint(struct schedule *schedule, int64_t now_us, double gap_s)
{
    gap_s = MIN(MIN(gap_s, settings->max_checkpoint_gap_s), INT32_MAX);
    schedule->checkpoint_gap_us = MAX(gap_s * US_PER_S, MIN_INTERVAL_US);
    schedule->next_checkpoint_us = now_us + schedule->checkpoint_gap_us;
}

static void on_timer(evutil_socket_t fd, short what, void *unused)
{
    int64_t now_us = clock_monotonic_us();

    (void)fd, (void)what, (void)unused;
    tracker_collect();
    for (struct step *step = steps_first(); step; step = step->next) {
        struct schedule *schedule = step->schedule;

        if (now_us >= schedule->next_tick_us) {
            send_part(step, PART_PULSE);
            /* Loading reads the kernel's whole BTF. The tasks need not wait for this. */
            if (schedule->round == 1)
                malloc_trim(0);
            /* Steps tick together, at multiples of their interval, and so share the scans. */
            int64_t earliest_us = now_us + schedule->interval_us / 4;
            schedule->next_tick_us = roundup(earliest_us, schedule->interval_us);
        }
        if (now_us >= schedule->next_checkpoint_us) {
            send_part(step, PART_CHECKPOINT);
            plan_checkpoint(schedule, now_us, 2.0 * schedule->checkpoint_gap_us / US_PER_S);
            malloc_trim(0);
        }
    }
    set_timer();
}

void schedule_begin(struct step *step)
{
    struct schedule *schedule = step->schedule = xcalloc(1, sizeof *schedule);
    int64_t asked_us = step->request.interval_us;
    int64_t now_us = clock_monotonic_us();

    schedule->interval_us = asked_us > 0 ? MIN(MAX(asked_us, MIN_INTERVAL_US), INT32_MAX * US_PER_S)
                                         : DEFAULT_INTERVAL_US;
    schedule->next_tick_us = now_us + MIN(FIRST_PULSE_US, schedule->interval_us);
    plan_checkpoint(schedule, now_us, settings->first_checkpoint_s);
    part_stream_send(step, FRAME_BEGIN, 0,
                     part_build_lost(step, "its collector stopped, or its last part was dropped; "
                                           "dcprof's log there says which"));
    set_timer();
}

void schedule_end(struct step *step, const char *breakage)
{
    step->ending = true;
    tracker_collect();
    /* Tasks that were never handed over ran unmeasured: figures of 0 would be wrong. */
    if (!breakage || step->has_had_task)
        send_part(step, breakage ? PART_CHECKPOINT : PART_FINAL);
    if (breakage)
        part_stream_send(step, FRAME_LOST, ++step->schedule->round,
                         part_build_lost(step, breakage));
    free(step->schedule);
    step->schedule = NULL;
    set_timer();
}

void schedule_open(const struct layer_context *context)
{
    settings = &context->config->collector;
    timer = allocated(evtimer_new(context->loop, on_timer, NULL));
}

void schedule_close(void)
{
    event_free(timer);
}
