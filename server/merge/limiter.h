/* Limits the merges that run at once, which bounds the server's memory, and keeps two threads from
 * merging the same profile. `{0}` is ready to use. */
#pragma once

#include <pthread.h>

#include "server/store/merged.h"

struct active_merge {
    struct subject subject;
    bool large;
    struct active_merge *next;
};

struct merge_limiter {
    pthread_mutex_t lock;
    pthread_cond_t released;
    struct active_merge *active;
};

/* Waits for the merge's turn. */
void limiter_acquire(struct merge_limiter *limiter, struct active_merge *merge);
void limiter_release(struct merge_limiter *limiter, struct active_merge *merge);
