#include "daemon/reporter/delivery.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "daemon/reporter/backoff.h"
#include "daemon/reporter/gather/group.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"

#define NEVER INT64_MAX

static struct {
    const struct config *config;
    struct outbox *outbox;
    loop_task *on_rest;
    struct worker *worker;
    struct alarm *alarm;
    bool resumed;
    struct run *uploading; /* `upload` belongs to the worker while this is set */
    struct upload upload;
    unsigned failures; /* in a row */
    long logged_status;
    int64_t retry_at_us;
} delivery;

void delivery_poke(void)
{
    alarm_set(delivery.alarm, 0);
}

void delivery_add(struct run *run, struct part *part)
{
    part->arrived_us = clock_monotonic_us();
    /* Someone may be waiting for this report, and the server may be back. */
    if (part->kind == PART_FINAL)
        delivery.retry_at_us = 0;
    outbox_add(delivery.outbox, run, part);
    delivery_poke();
}

static void settle(struct run *run, enum upload_outcome outcome)
{
    if (outcome != UPLOAD_STORED)
        outbox_remove_members_parts(delivery.outbox, run);
    if (run->group && run->group->role->settle)
        run->group->role->settle(run->group, outcome);
}

static void back_off(const struct run *failed)
{
    double pause_s = backoff_pause_s(delivery.failures, delivery.config->reporter.retry_max_s,
                                     (double)delivery.upload.retry_after_s);
    struct run *run;

    delivery.retry_at_us = clock_monotonic_us() + (int64_t)(pause_s * US_PER_S);
    delivery.failures++;
    if (powerof2(delivery.failures) || delivery.upload.status != delivery.logged_status)
        log_line("step %u.%s: upload failed (%u in a row), will try again: %s",
                 failed->source.key.job_id, failed->source.key.step, delivery.failures,
                 delivery.upload.error.text);
    delivery.logged_status = delivery.upload.status;
    DL_FOREACH (delivery.outbox->runs, run)
        settle(run, UPLOAD_FAILED);
}

static void finish_upload(void *context)
{
    struct upload *upload = context;
    struct run *run = delivery.uploading;

    part_destroy_list(upload->parts);
    delivery.uploading = NULL;
    /* Runs take turns, so neither a busy one nor one that always fails holds up the rest. */
    DL_DELETE(delivery.outbox->runs, run);
    DL_APPEND(delivery.outbox->runs, run);
    delivery_poke();
    if (upload->outcome == UPLOAD_FAILED) {
        outbox_flight_failed(run);
        back_off(run);
        return;
    }
    if (upload->outcome == UPLOAD_STORED)
        outbox_flight_stored(delivery.outbox, run);
    else
        outbox_flight_refused(delivery.outbox, run, upload->error.text);
    if (delivery.failures > 0)
        log_line("the server answers again");
    delivery.failures = 0;
    settle(run, upload->outcome);
}

static void send_upload(void *upload)
{
    upload_send(delivery.config, upload);
}

static void start_upload(struct run *run)
{
    struct part *parts = outbox_begin_flight(delivery.outbox, run, FLIGHT_BYTES);
    const char *alone = run->source.node_count > 1 ? "direct" : "local";

    if (!parts)
        return;
    delivery.uploading = run;
    delivery.upload = (struct upload){.key = run->source.key,
                                      .gather = run->route == ROUTE_LEADER ? "mpi" : alone,
                                      .parts = parts};
    worker_submit(delivery.worker, send_upload, finish_upload, &delivery.upload);
}

/* A leader waits a moment for the rest of its group, to make one upload out of many. */
static int64_t upload_due_us(const struct run *run)
{
    uint64_t missing = run->group ? run->group->senders | run->collecting : 0;
    int64_t oldest = NEVER;

    if (run->route != ROUTE_DIRECT && run->route != ROUTE_LEADER)
        return NEVER;
    for (const struct part *part = run->parts; part; part = part->next) {
        if (outbox_is_waiting(run, part)) {
            oldest = MIN(oldest, part->arrived_us);
            missing &= ~(UINT64_C(1) << part->rank);
        }
    }
    if (oldest == NEVER)
        return NEVER;
    double wait_s = missing ? fmin(delivery.config->reporter.batch_wait_s, 1e6) : 0;
    return MAX(oldest + (int64_t)(wait_s * US_PER_S), delivery.retry_at_us);
}

static void dispatch(void *unused)
{
    int64_t now = clock_monotonic_us(), next_us = NEVER;
    struct run *run, *next;

    (void)unused;
    if (!delivery.resumed)
        return;
    DL_FOREACH_SAFE (delivery.outbox->runs, run, next) {
        if (run->group)
            group_advance(run->group);
        int64_t due_us = delivery.uploading ? NEVER : upload_due_us(run);
        if (due_us <= now)
            start_upload(run);
        else
            next_us = MIN(next_us, due_us);
        outbox_remove_run_if_done(delivery.outbox, run);
    }
    if (next_us != NEVER)
        alarm_set(delivery.alarm, (double)(next_us - now) / US_PER_S);
    if (!delivery.uploading)
        delivery.on_rest(delivery.outbox);
}

void delivery_init(const struct config *config, struct outbox *outbox, loop_task *on_rest)
{
    delivery.config = config;
    delivery.outbox = outbox;
    delivery.on_rest = on_rest;
    delivery.worker = worker_create();
    delivery.alarm = alarm_create(dispatch, NULL);
}

void delivery_resume(void)
{
    delivery.resumed = true;
    delivery_poke();
}
