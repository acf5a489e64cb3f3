/* The reporter's one event loop. All state belongs to its thread; whatever may block goes to a
 * worker, and other threads post their results back. */
#pragma once

#include <event2/event.h>

#include "lib/util/error.h"

typedef void loop_task(void *context);

int loop_init(struct error *error);
struct event_base *loop_base(void);
/* From any thread. Tasks run in the order posted. */
void loop_post(loop_task *task, void *context);

struct alarm *alarm_create(loop_task *task, void *context);
/* Replaces any earlier start. */
void alarm_set(struct alarm *alarm, double seconds);
void alarm_clear(struct alarm *alarm);
void alarm_destroy(struct alarm *alarm);

/* A thread that lives as long as the process. */
struct worker *worker_create(void);
/* Runs `work` there, in order, and then `done` in the loop. */
void worker_submit(struct worker *worker, loop_task *work, loop_task *done, void *context);
