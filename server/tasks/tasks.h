/* The work between requests. Each task has a thread, and all that it has yet to do is in the store,
 * so a restart loses none of it. */
#pragma once

#include "server/server.h"

struct tasks *tasks_start(struct server *server, struct error *error);
/* Waits for them, once the server is stopping. Accepts NULL. */
void tasks_stop(struct tasks *tasks);

struct background_task {
    struct server *server;
    /* Does a little. Returns more than 0 if there may be more to do at once, 0 if not, or -1. */
    int (*work)(struct background_task *task, struct error *error);
    const char *name;
    struct notifier *notifier; /* wakes it early; otherwise it runs once a second */
    struct http_client *endpoint;
    int64_t next_us; /* monotonic; for the task's own use */
    pthread_t thread;
};

int task_merge_small(struct background_task *task, struct error *error);
int task_merge_large(struct background_task *task, struct error *error);
int task_end_silent_steps(struct background_task *task, struct error *error);
int task_retain(struct background_task *task, struct error *error);
int task_forward(struct background_task *task, struct error *error);
