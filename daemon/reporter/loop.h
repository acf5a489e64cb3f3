/* The reporter's one event loop. All state belongs to its thread; whatever may block goes to a
 * worker, and other threads post their results back. */
#pragma once

#include <event2/event.h>

#include "lib/util/error.h"

typedef void loop_task(void *context);

/* It lives as long as the process. */
struct loop *loop_create(struct error *error);
struct event_base *loop_base(const struct loop *loop);
/* From any thread. Tasks run in the order posted. */
void loop_post(struct loop *loop, loop_task *task, void *context);

struct loop_timer *loop_timer_create(struct loop *loop, loop_task *task, void *context);
/* Runs its task once, after `seconds`. Replaces any earlier setting. */
void loop_timer_set(struct loop_timer *timer, double seconds);
void loop_timer_clear(struct loop_timer *timer);
void loop_timer_destroy(struct loop_timer *timer);

/* A thread that lives as long as the process. */
struct loop_worker *loop_worker_create(struct loop *loop);
/* Runs `work` there, in order, and then `done`, unless it is NULL, in the loop. */
void loop_worker_submit(struct loop_worker *worker, loop_task *work, loop_task *done,
                        void *context);
