/* When each step's parts are made: a pulse every interval, checkpoints ever further apart, and the
 * final part. */
#pragma once

#include "daemon/collector/layer.h"

void schedule_open(const struct layer_context *context);
void schedule_close(void);

/* Announces the step to the reporter. */
void schedule_begin(struct step *step);
/* Sends the step's last part: PART_FINAL, or PART_CHECKPOINT if the collector is leaving first. */
void schedule_end(struct step *step, enum part_kind kind);
