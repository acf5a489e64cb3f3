/* When each step's parts are made: a pulse every interval, checkpoints ever further apart, and the
 * final part. */
#pragma once

#include "daemon/collector/layer.h"

void schedule_open(const struct layer_context *context);
void schedule_close(void);

/* Announces the step to the reporter. */
void schedule_begin(struct step *step);
/* Sends the final part; or, given why the step broke off, a checkpoint and a lost part. */
void schedule_end(struct step *step, const char *breakage);
