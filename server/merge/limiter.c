#include "server/merge/limiter.h"

#include <utlist.h>

enum {
    SMALL_MERGES = 4,
    LARGE_MERGES = 2,
};

/* A job's merge keeps its turn while it merges its steps, and a step's while it merges its
 * checkpoints. So each kind has its own limit: with a shared one, they could deadlock. */
static bool must_wait(const struct merge_limiter *limiter, const struct active_merge *wanted)
{
    int alike = 0;

    for (const struct active_merge *merge = limiter->active; merge; merge = merge->next) {
        if (merge->subject.kind != wanted->subject.kind)
            continue;
        if (merge->subject.key == wanted->subject.key)
            return true;
        alike += merge->large == wanted->large;
    }
    return alike >= (wanted->large ? LARGE_MERGES : SMALL_MERGES);
}

void limiter_acquire(struct merge_limiter *limiter, struct active_merge *merge)
{
    pthread_mutex_lock(&limiter->lock);
    while (must_wait(limiter, merge))
        pthread_cond_wait(&limiter->released, &limiter->lock);
    LL_PREPEND(limiter->active, merge);
    pthread_mutex_unlock(&limiter->lock);
}

void limiter_release(struct merge_limiter *limiter, struct active_merge *merge)
{
    pthread_mutex_lock(&limiter->lock);
    LL_DELETE(limiter->active, merge);
    pthread_cond_broadcast(&limiter->released);
    pthread_mutex_unlock(&limiter->lock);
}
