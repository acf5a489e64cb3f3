#include "daemon/collector/schedule.h"

#include <malloc.h>
#include <sys/param.h>

#include "daemon/collector/collector.h"
#include "daemon/collector/counter_series.h"
#include "daemon/collector/layers.h"
#include "daemon/collector/part.h"
#include "daemon/collector/progress_meter.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"

enum {
    /* The first pulse comes early, since it tells the server that the job is running. */
    FIRST_PULSE_US = 40000,
    MIN_INTERVAL_US = 100000,
    DEFAULT_INTERVAL_US = 5000000,
    /* Checkpoints are a quarter of the step's age apart, so the newest covers 4/5 of the run. */
    CHECKPOINT_AGE_DIVISOR = 4,
    /* From all of a step's nodes together, to limit the server's load. */
    MAX_CHECKPOINTS_PER_S = 20,
};

/* Times are on the monotonic clock. */
struct schedule {
    int64_t interval_us, next_tick_us;
    int64_t start_us, next_checkpoint_us;
    struct progress_meter *progress;
    uint32_t round;
    struct counter_series series;
};

struct scheduler {
    struct collector *collector;
    struct part_stream *stream;
    struct event *timer;
};

static void send_part(struct scheduler *scheduler, struct step *step, enum part_kind kind)
{
    step->previous_tick_us = step->tick_us;
    step->tick_us = MAX(clock_wall_us(), step->previous_tick_us + 1);
    LAYERS_CALL(tick, step);
    counter_series_extend(&step->schedule->series, step);

    struct profile *part = part_build(step, kind);
    progress_meter_update(step->schedule->progress, step, part);
    part_stream_send(scheduler->stream, step, part_frame_type_of(kind), ++step->schedule->round,
                     part);
}

static void set_timer(struct scheduler *scheduler)
{
    int64_t next_us = INT64_MAX;

    for (const struct step *step = scheduler->collector->steps; step; step = step->next)
        if (step->schedule)
            next_us =
                MIN(next_us, MIN(step->schedule->next_tick_us, step->schedule->next_checkpoint_us));
    if (next_us == INT64_MAX) {
        event_del(scheduler->timer);
        return;
    }

    int64_t wait_us = MAX(next_us - clock_monotonic_us(), 0);
    event_add(scheduler->timer, &(struct timeval){wait_us / US_PER_S, wait_us % US_PER_S});
}

/* The gap doubles at first, and later grows with the step's age. It depends on nothing else that
 * differs between nodes, so all of them make their checkpoints at the same time. */
static void plan_checkpoint(const struct step *step)
{
    const struct collector_config *settings = &step->collector->config->collector;
    struct schedule *schedule = step->schedule;
    double age_s = (double)(schedule->next_checkpoint_us - schedule->start_us) / US_PER_S;
    double doubled_s = age_s + settings->first_checkpoint_s;
    double gap_s = fmax(settings->first_checkpoint_s, age_s / CHECKPOINT_AGE_DIVISOR);

    gap_s = fmax(gap_s, fmin(doubled_s, (double)schedule->interval_us / US_PER_S));
    gap_s = fmax(gap_s, (double)step->request.node_count / MAX_CHECKPOINTS_PER_S);
    gap_s = fmin(fmin(gap_s, settings->max_checkpoint_gap_s), INT32_MAX);
    schedule->next_checkpoint_us += MAX((int64_t)(gap_s * US_PER_S), MIN_INTERVAL_US);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct scheduler *scheduler = context;
    int64_t now_us = clock_monotonic_us();

    (void)fd, (void)what;
    collector_collect(scheduler->collector);
    for (struct step *step = scheduler->collector->steps; step; step = step->next) {
        struct schedule *schedule = step->schedule;

        if (now_us >= schedule->next_tick_us) {
            send_part(scheduler, step, PART_PULSE);
            /* Return the memory that loading used, now that the tasks no longer wait. */
            if (schedule->round == 1)
                malloc_trim(0);
            /* At a multiple of the interval, so that one round serves all steps. */
            int64_t earliest_us = now_us + schedule->interval_us / 4;
            schedule->next_tick_us = roundup(earliest_us, schedule->interval_us);
        }
        if (now_us >= schedule->next_checkpoint_us) {
            send_part(scheduler, step, PART_CHECKPOINT);
            while (schedule->next_checkpoint_us <= clock_monotonic_us())
                plan_checkpoint(step);
            malloc_trim(0);
        }
    }
    set_timer(scheduler);
}

void schedule_begin(struct scheduler *scheduler, struct step *step)
{
    struct schedule *schedule = step->schedule = xcalloc(1, sizeof *schedule);
    int64_t asked_us = step->request.interval_us;
    int64_t now_us = clock_monotonic_us();

    schedule->interval_us = asked_us > 0 ? MIN(MAX(asked_us, MIN_INTERVAL_US), INT32_MAX * US_PER_S)
                                         : DEFAULT_INTERVAL_US;
    schedule->next_tick_us = now_us + MIN(FIRST_PULSE_US, schedule->interval_us);
    schedule->start_us = schedule->next_checkpoint_us = now_us;
    schedule->progress = progress_meter_create(step, schedule->interval_us);
    plan_checkpoint(step);
    /* The reporter keeps this lost part, to send if no final part ever comes. */
    part_stream_send(scheduler->stream, step, FRAME_BEGIN, 0,
                     part_build_lost(step, "its collector stopped, or its last part was dropped; "
                                           "dcprof's log there says which"));
    set_timer(scheduler);
}

void schedule_end(struct scheduler *scheduler, struct step *step, const char *failure)
{
    step->ending = true;
    collector_collect(scheduler->collector);
    /* If the step broke off before any task was added, figures of 0 would be wrong. */
    if (!failure || step->has_had_task)
        send_part(scheduler, step, failure ? PART_CHECKPOINT : PART_FINAL);
    if (failure)
        part_stream_send(scheduler->stream, step, FRAME_LOST, ++step->schedule->round,
                         part_build_lost(step, failure));
    progress_meter_destroy(step->schedule->progress);
    free(step->schedule);
    step->schedule = NULL;
    set_timer(scheduler);
}

struct scheduler *scheduler_create(struct collector *collector, struct part_stream *stream)
{
    struct scheduler *scheduler = xcalloc(1, sizeof *scheduler);

    scheduler->collector = collector;
    scheduler->stream = stream;
    scheduler->timer = allocated(evtimer_new(collector->loop, on_timer, scheduler));
    return scheduler;
}

void scheduler_destroy(struct scheduler *scheduler)
{
    event_free(scheduler->timer);
    free(scheduler);
}
