/* Brings jobs up to date without being asked, for the list, the site view and forwarding. */
#include "lib/util/clock.h"
#include "server/merge/merger.h"
#include "server/store/parts.h"
#include "server/tasks/tasks.h"

enum {
    RETRY_S = 60,
    MAX_YIELD_S = 30,
};

static int merge_due_job(struct server *server, bool large, struct error *error)
{
    struct buffer packed = {0};
    struct error later;
    struct subject job = {SUBJECT_JOB, NONE};

    /* A node that is kept waiting gives up, so a burst of uploads gets the CPUs first. */
    int64_t due_us = clock_wall_us() - (server->metrics.uploads > 1 ? MAX_YIELD_S * US_PER_S : 0);
    if (store_due_job(server->store, large, due_us, &job.key, error) < 0)
        return -1;
    if (!known(job.key))
        return 0;

    int result = merger_fetch(server, job, FRESH_AND_SAVED, &packed, error);
    buffer_free(&packed);
    if (result < 0 && !server->stopping)
        store_postpone_job(server->store, job.key, clock_wall_us() + RETRY_S * US_PER_S, &later);
    return result < 0 ? -1 : 1;
}

int task_merge_small(struct background_task *task, struct error *error)
{
    return merge_due_job(task->server, false, error);
}

int task_merge_large(struct background_task *task, struct error *error)
{
    return merge_due_job(task->server, true, error);
}

/* Nodes cannot report while the server is down, so wait for `silence_s` after a start. */
int task_end_silent_steps(struct background_task *task, struct error *error)
{
    struct server *server = task->server;
    double uptime_s = (double)(clock_monotonic_us() - server->started_us) / US_PER_S;

    if (uptime_s < server->config->server.silence_s)
        return 0;

    int count = store_end_silent_steps(server->store, clock_wall_us(), error);
    if (count > 0) {
        server->metrics.silent_steps += count;
        server_notify_all_jobs(server);
        notifier_notify(&server->merge_notifier);
    }
    return count < 0 ? -1 : 0;
}
