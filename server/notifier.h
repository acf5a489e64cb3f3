/* Wakes the threads that wait for news. A waiter counts the rings, then looks, then waits for one
 * more, so none can be missed. `{0}` is ready to use. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct bell {
    pthread_mutex_t lock;
    struct sleeper *sleepers; /* oldest first */
    uint64_t rings;
};

uint64_t bell_count(struct bell *bell);
void bell_ring(struct bell *bell);
/* Returns whether it has rung more than `count` times, at the latest by that monotonic time. */
bool bell_wait(struct bell *bell, uint64_t count, int64_t until_us);
