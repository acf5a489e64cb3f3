/* Works out a step's `progress` on this node, from which a stall is found.
 *
 * The time between two parts is a window, and the growth of the step's totals shows whether it held
 * any work. After a window with work, each rank's time split is saved as a baseline. In the idle
 * windows that follow, the growth since that baseline shows what each rank is waiting for. */
#pragma once

#include "daemon/collector/step.h"

struct progress_meter *progress_meter_create(const struct step *step, int64_t interval_us);
void progress_meter_destroy(struct progress_meter *meter);

/* Call with each part, once the layers have filled it. Sets part->progress. */
void progress_meter_update(struct progress_meter *meter, const struct step *step,
                           struct profile *part);
