#include "server/bell.h"

#include "lib/util/clock.h"

uint64_t bell_count(struct bell *bell)
{
    pthread_mutex_lock(&bell->lock);
    uint64_t count = bell->rings;
    pthread_mutex_unlock(&bell->lock);
    return count;
}

void bell_ring(struct bell *bell)
{
    pthread_mutex_lock(&bell->lock);
    bell->rings++;
    pthread_mutex_unlock(&bell->lock);
    pthread_cond_broadcast(&bell->rung);
}

bool bell_wait(struct bell *bell, uint64_t count, int64_t until_us)
{
    struct timespec until = {until_us / US_PER_S, until_us % US_PER_S * 1000};

    pthread_mutex_lock(&bell->lock);
    while (bell->rings == count &&
           pthread_cond_clockwait(&bell->rung, &bell->lock, CLOCK_MONOTONIC, &until) == 0)
        ;
    bool rung = bell->rings != count;
    pthread_mutex_unlock(&bell->lock);
    return rung;
}
