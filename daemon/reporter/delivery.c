#include "daemon/reporter/delivery.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "daemon/reporter/backoff.h"
#include "daemon/reporter/gather/group.h"
#include "daemon/reporter/upload.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"

#define NEVER INT64_MAX

struct part_delivery {
    struct loop_worker *worker;
    bool started;
    struct outbox_run *uploading; /* `upload` belongs to the worker while this is set */
    struct batch_upload upload;
    unsigned failures; /* in a row */
    long logged_status;
    int64_t retry_at_us;
};

void delivery_add(struct reporter *reporter, struct outbox_run *run, struct packed_part *part)
{
    part->arrived_us = clock_monotonic_us();
    /* Someone may be waiting for this report, and the server may be back. */
    if (part->kind == PART_FINAL)
        reporter->delivery->retry_at_us = 0;
    outbox_add(&reporter->outbox, run, part);
    reporter_wake(reporter);
}

/* After a failure, the members' parts are dropped here: each member keeps its own copy. */
static void report_outcome(struct reporter *reporter, struct outbox_run *run,
                           enum upload_outcome outcome)
{
    if (outcome != UPLOAD_STORED)
        outbox_remove_members_parts(&reporter->outbox, run);
    if (run->group && run->group->role->on_outcome)
        run->group->role->on_outcome(run->group, outcome);
}

static void back_off(struct reporter *reporter, const struct outbox_run *failed)
{
    struct part_delivery *delivery = reporter->delivery;
    double pause_s = backoff_pause_s(delivery->failures, reporter->config.reporter.retry_max_s,
                                     (double)delivery->upload.retry_after_s);
    struct outbox_run *run;

    delivery->retry_at_us = clock_monotonic_us() + (int64_t)(pause_s * US_PER_S);
    delivery->failures++;
    if (powerof2(delivery->failures) || delivery->upload.status != delivery->logged_status)
        log_line("step %u.%s: upload failed (%u in a row), will try again: %s",
                 failed->source.key.job_id, failed->source.key.step, delivery->failures,
                 delivery->upload.error.text);
    delivery->logged_status = delivery->upload.status;
    DL_FOREACH (reporter->outbox.runs, run)
        report_outcome(reporter, run, UPLOAD_FAILED);
}

static void finish_upload(void *context)
{
    struct reporter *reporter = context;
    struct part_delivery *delivery = reporter->delivery;
    const struct batch_upload *upload = &delivery->upload;
    struct outbox_run *run = delivery->uploading;

    packed_part_destroy_list(upload->parts);
    delivery->uploading = NULL;
    /* Runs take turns, so neither a busy one nor one that always fails holds up the rest. */
    DL_DELETE(reporter->outbox.runs, run);
    DL_APPEND(reporter->outbox.runs, run);
    reporter_wake(reporter);
    if (upload->outcome == UPLOAD_FAILED) {
        outbox_batch_failed(run);
        back_off(reporter, run);
        return;
    }
    if (upload->outcome == UPLOAD_STORED)
        outbox_batch_stored(&reporter->outbox, run);
    else
        outbox_batch_refused(&reporter->outbox, run, upload->error.text);
    if (delivery->failures > 0)
        log_line("the server answers again");
    delivery->failures = 0;
    report_outcome(reporter, run, upload->outcome);
}

static void send_upload(void *context)
{
    const struct reporter *reporter = context;

    upload_send(&reporter->delivery->upload);
}

static void start_upload(struct reporter *reporter, struct outbox_run *run)
{
    struct part_delivery *delivery = reporter->delivery;
    struct packed_part *parts = outbox_begin_batch(&reporter->outbox, run, OUTBOX_BATCH_BYTES);
    const char *alone = run->source.node_count > 1 ? "direct" : "local";

    if (!parts)
        return;
    delivery->uploading = run;
    delivery->upload.key = run->source.key;
    delivery->upload.gather = run->route == ROUTE_LEADER ? "mpi" : alone;
    delivery->upload.parts = parts;
    loop_worker_submit(delivery->worker, send_upload, finish_upload, reporter);
}

/* A leader waits a moment for the rest of its group, to make one upload out of many. */
static int64_t upload_due_us(const struct reporter *reporter, const struct outbox_run *run)
{
    uint64_t missing = run->group ? run->group->senders | run->collecting : 0;
    int64_t oldest = NEVER;

    if (run->route != ROUTE_DIRECT && run->route != ROUTE_LEADER)
        return NEVER;
    for (const struct packed_part *part = run->parts; part; part = part->next) {
        if (outbox_is_waiting(run, part)) {
            oldest = MIN(oldest, part->arrived_us);
            missing &= ~(UINT64_C(1) << part->rank);
        }
    }
    if (oldest == NEVER)
        return NEVER;
    double wait_s = missing ? fmin(reporter->config.reporter.batch_wait_s, 1e6) : 0;
    return MAX(oldest + (int64_t)(wait_s * US_PER_S), reporter->delivery->retry_at_us);
}

bool delivery_advance(struct reporter *reporter)
{
    const struct part_delivery *delivery = reporter->delivery;
    int64_t now = clock_monotonic_us(), next_us = NEVER;
    struct outbox_run *run, *next;

    if (!delivery->started)
        return false;
    DL_FOREACH_SAFE (reporter->outbox.runs, run, next) {
        if (run->group)
            group_advance(run->group);
        int64_t due_us = delivery->uploading ? NEVER : upload_due_us(reporter, run);
        if (due_us <= now)
            start_upload(reporter, run);
        else
            next_us = MIN(next_us, due_us);
        outbox_remove_run_if_done(&reporter->outbox, run);
    }
    if (next_us != NEVER)
        loop_timer_set(reporter->wakeup, (double)(next_us - now) / US_PER_S);
    return !delivery->uploading;
}

struct part_delivery *delivery_create(struct reporter *reporter)
{
    struct part_delivery *delivery = xcalloc(1, sizeof *delivery);

    delivery->worker = loop_worker_create(reporter->loop);
    delivery->upload.config = &reporter->config;
    return delivery;
}

void delivery_start(struct reporter *reporter)
{
    reporter->delivery->started = true;
    reporter_wake(reporter);
}
