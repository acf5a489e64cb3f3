/* When each step's parts are made: a pulse every interval, checkpoints ever further apart, and the
 * final part. */
#pragma once

#include "daemon/collector/part_stream.h"

struct scheduler *scheduler_create(struct collector *collector, struct part_stream *stream);
void scheduler_destroy(struct scheduler *scheduler);

/* Announces the step to the reporter. */
void schedule_begin(struct scheduler *scheduler, struct step *step);
/* Sends the final part; or, given why the step broke off, a checkpoint and a lost part. */
void schedule_end(struct scheduler *scheduler, struct step *step, const char *failure);
