/* Keeps the database within the site's age and size. SQLite reuses the space that this frees. */
#include <math.h>

#include "lib/util/clock.h"
#include "server/merge/premerge.h"
#include "server/store/upkeep.h"
#include "server/tasks/tasks.h"

enum {
    DAY_S = 86400,
    KEEP_PARTS_S = 3600, /* after a step is complete */
    ROUND_S = 60,
    PAUSE_US = 2000, /* between transactions, for uploads to take the lock */
};

static int delete_some(struct server *server, struct error *error)
{
    const struct server_config *config = &server->config->server;
    int64_t now_us = clock_wall_us();
    double keep_us = fmin(config->keep_days * DAY_S * US_PER_S, (double)now_us);
    int count = store_drop_parts(server->store, now_us - KEEP_PARTS_S * US_PER_S, error);

    if (count != 0)
        return count;
    if (config->keep_days > 0)
        count = store_delete_old_jobs(server->store, now_us - (int64_t)keep_us, error);
    if (count == 0 && config->max_database_bytes)
        count = store_delete_beyond_size(server->store, config->max_database_bytes, error);
    server->metrics.deleted_jobs += or_zero(count);
    return count;
}

int task_retain(struct background_task *task, struct error *error)
{
    if (clock_monotonic_us() < task->next_us)
        return 0;

    int count = delete_some(task->server, error);
    if (count > 0) {
        notifier_wait(&task->server->stop_notifier, 0, clock_monotonic_us() + PAUSE_US);
        return count;
    }
    premerge_expire(task->server->premerge);
    task->next_us = clock_monotonic_us() + ROUND_S * US_PER_S;
    return count;
}
