/* What the server's threads share. Each connection has a thread, and so has each background task.
 *
 *     http/    connections, limits and who is asking      routes/  what each request does
 *     merge/   parts to profiles                          store/   the database
 *     tasks/   the work between requests */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "lib/config/config.h"
#include "server/merge/limiter.h"
#include "server/notifier.h"
#include "server/token.h"

enum {
    JOB_NOTIFIERS = 1021
};

/* X(name, description), for /metrics. */
#define SERVER_COUNTERS(X)                                                            \
    X(uploaded_parts, "Parts that were uploaded, repeats included.")                  \
    X(uploaded_bytes, "Bytes of JSON in uploads.")                                    \
    X(refused_connections, "Connections closed at once because there were too many.") \
    X(timed_out_connections, "Connections closed because they were slow or idle.")    \
    X(merges, "Profiles of steps and jobs that were merged.")                         \
    X(silent_steps, "Steps marked partial because their nodes fell silent.")          \
    X(deleted_jobs, "Jobs deleted for their age or the database's size.")             \
    X(forwarded_profiles, "Profiles that the site's endpoint took.")                  \
    X(forward_failures, "Attempts at that which failed.")                             \
    X(task_failures, "Failures of background work; the log says which.")

#define AS_COUNTER(name, description) _Atomic int64_t name;
struct metrics {
    SERVER_COUNTERS(AS_COUNTER)
    _Atomic int64_t responses[600]; /* by status */
    _Atomic int64_t connections, waits, uploads;
};

struct server {
    const struct config *config;
    const struct route *routes;
    struct store *store;
    struct merge_limiter merge_limiter;
    struct premerge *premerge;
    struct token_key token_key;
    char *proxy_secret; /* NULL without a login proxy */
    const char *browser_url;
    char *prefix, *browser_prefix; /* the paths of the two URLs, without a final slash */
    int64_t reporter_uid;
    int64_t started_us;                 /* monotonic */
    sem_t small_uploads, large_uploads; /* bound the memory that decoded uploads take */
    sem_t large_decoders; /* at most one for each CPU: more only evict each other's cache */

    atomic_bool stopping;
    struct notifier job_notifiers[JOB_NOTIFIERS];
    struct notifier merge_notifier, forward_notifier, stop_notifier;
    struct metrics metrics;
};

/* Notified of uploads for the job, array or heterogeneous job with that ID. IDs share them. */
static inline struct notifier *server_job_notifier(struct server *server, int64_t id)
{
    return &server->job_notifiers[id % JOB_NOTIFIERS];
}

static inline void server_notify_all_jobs(struct server *server)
{
    for (size_t i = 0; i < JOB_NOTIFIERS; i++)
        notifier_notify(&server->job_notifiers[i]);
}

/* Serves until SIGTERM or SIGINT. */
int server_run(const struct config *config, struct error *error);
