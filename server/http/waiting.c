#include "server/http/waiting.h"

#include <uthash.h>

#include "lib/profile/value.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "server/http/connections.h"

/* Those who hold only a shared link count by its job, beyond every uid. */
#define FIRST_SHARED_LINK (INT64_C(1) << 32)

struct waiter {
    int64_t who;
    int64_t waits;
    UT_hash_handle hh;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct waiter *waiters;

/* Returns how many waits that leaves them. */
static int64_t count_wait(int64_t who, int change)
{
    struct waiter *waiter;

    pthread_mutex_lock(&lock);
    HASH_FIND(hh, waiters, &who, sizeof who, waiter);
    if (!waiter) {
        waiter = xcalloc(1, sizeof *waiter);
        waiter->who = who;
        HASH_ADD(hh, waiters, who, sizeof who, waiter);
    }
    int64_t waits = waiter->waits += change;
    if (waits == 0) {
        HASH_DEL(waiters, waiter);
        free(waiter);
    }
    pthread_mutex_unlock(&lock);
    return waits;
}

bool waiting_begin(struct request *request)
{
    const struct access_scope *scope = &request->viewer.scope;
    int64_t limit = request->server->config->server.max_waits_per_user;

    if (known(request->waiter))
        return true;
    request->waiter = known(scope->uid) ? scope->uid : FIRST_SHARED_LINK + scope->shared_job;
    request->server->metrics.waits++;
    if (count_wait(request->waiter, 1) <= limit)
        return true;
    reply_header(request, "Retry-After", "10");
    return refuse(request, 429, "you already have %d requests waiting or watching", (int)limit);
}

void waiting_end(struct request *request)
{
    if (!known(request->waiter))
        return;
    count_wait(request->waiter, -1);
    request->server->metrics.waits--;
}

enum wait_result waiting_for(struct request *request, struct notifier *notifier, uint64_t count,
                             int64_t until_us)
{
    for (bool notified = false;;) {
        int64_t now_us = clock_monotonic_us();

        if (request->server->stopping || connection_has_hung_up(request->connection))
            return WAIT_ABORTED;
        if (notified || now_us >= until_us)
            return now_us < until_us ? WAIT_NOTIFIED : WAIT_TIMED_OUT;
        notified = notifier_wait(notifier, count, value_min(until_us, now_us + US_PER_S));
    }
}
