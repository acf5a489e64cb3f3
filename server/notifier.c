/* A ring wakes one sleeper, which wakes the next. Hundreds that woke at once would all be ahead of
 * any other thread in the queue for the CPUs. */
#include "server/notifier.h"

#include <utlist.h>

#include "lib/util/clock.h"

struct sleeper {
    pthread_cond_t woken;
    uint64_t rings; /* when it fell asleep */
    struct sleeper *prev, *next;
};

uint64_t bell_count(struct bell *bell)
{
    pthread_mutex_lock(&bell->lock);
    uint64_t count = bell->rings;
    pthread_mutex_unlock(&bell->lock);
    return count;
}

static void wake_next(struct bell *bell)
{
    if (bell->sleepers && bell->sleepers->rings != bell->rings)
        pthread_cond_signal(&bell->sleepers->woken);
}

void bell_ring(struct bell *bell)
{
    pthread_mutex_lock(&bell->lock);
    bell->rings++;
    wake_next(bell);
    pthread_mutex_unlock(&bell->lock);
}

static void sleep_until_rung(struct bell *bell, int64_t until_us)
{
    struct timespec until = {until_us / US_PER_S, until_us % US_PER_S * 1000};
    struct sleeper self = {.woken = PTHREAD_COND_INITIALIZER, .rings = bell->rings};

    DL_APPEND(bell->sleepers, &self);
    while (bell->rings == self.rings &&
           pthread_cond_clockwait(&self.woken, &bell->lock, CLOCK_MONOTONIC, &until) == 0)
        ;
    DL_DELETE(bell->sleepers, &self);
    pthread_cond_destroy(&self.woken);
    wake_next(bell);
}

bool bell_wait(struct bell *bell, uint64_t count, int64_t until_us)
{
    pthread_mutex_lock(&bell->lock);
    if (bell->rings == count && until_us > clock_monotonic_us())
        sleep_until_rung(bell, until_us);
    bool rung = bell->rings != count;
    pthread_mutex_unlock(&bell->lock);
    return rung;
}
