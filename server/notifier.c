/* A notification wakes one sleeper, which wakes the next. Hundreds that woke at once would all be
 * ahead of any other thread in the queue for the CPUs. */
#include "server/notifier.h"

#include <utlist.h>

#include "lib/util/clock.h"

struct sleeper {
    pthread_cond_t woken;
    uint64_t count; /* when it fell asleep */
    struct sleeper *prev, *next;
};

uint64_t notifier_count(struct notifier *notifier)
{
    pthread_mutex_lock(&notifier->lock);
    uint64_t count = notifier->count;
    pthread_mutex_unlock(&notifier->lock);
    return count;
}

static void wake_next(struct notifier *notifier)
{
    if (notifier->sleepers && notifier->sleepers->count != notifier->count)
        pthread_cond_signal(&notifier->sleepers->woken);
}

void notifier_notify(struct notifier *notifier)
{
    pthread_mutex_lock(&notifier->lock);
    notifier->count++;
    wake_next(notifier);
    pthread_mutex_unlock(&notifier->lock);
}

static void sleep_until_notified(struct notifier *notifier, int64_t until_us)
{
    struct timespec until = {until_us / US_PER_S, until_us % US_PER_S * 1000};
    struct sleeper self = {.woken = PTHREAD_COND_INITIALIZER, .count = notifier->count};

    DL_APPEND(notifier->sleepers, &self);
    while (notifier->count == self.count &&
           pthread_cond_clockwait(&self.woken, &notifier->lock, CLOCK_MONOTONIC, &until) == 0)
        ;
    DL_DELETE(notifier->sleepers, &self);
    pthread_cond_destroy(&self.woken);
    wake_next(notifier);
}

bool notifier_wait(struct notifier *notifier, uint64_t count, int64_t until_us)
{
    pthread_mutex_lock(&notifier->lock);
    if (notifier->count == count && until_us > clock_monotonic_us())
        sleep_until_notified(notifier, until_us);
    bool notified = notifier->count != count;
    pthread_mutex_unlock(&notifier->lock);
    return notified;
}
