/* Wakes the threads that wait for a change. A waiter reads the count of notifications, checks its
 * condition, and then waits for the count to rise, so none can be missed. `{0}` is ready to use. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct notifier {
    pthread_mutex_t lock;
    struct sleeper *sleepers; /* oldest first */
    uint64_t count;
};

uint64_t notifier_count(struct notifier *notifier);
void notifier_notify(struct notifier *notifier);
/* Returns whether the count has passed `count`, at the latest by that monotonic time. */
bool notifier_wait(struct notifier *notifier, uint64_t count, int64_t until_us);
