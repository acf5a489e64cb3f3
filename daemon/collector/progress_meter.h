/* Works out a step's `progress` on this node from the growth of its totals. */
#pragma once

#include "daemon/collector/step.h"

struct progress_meter *progress_meter_create(const struct step *step, int64_t interval_us);
void progress_meter_destroy(struct progress_meter *meter);

/* Call with each part, once the layers have filled it. Sets part->progress. */
void progress_meter_update(struct progress_meter *meter, const struct step *step,
                           struct profile *part);
