/* A step's script: its processes that are neither ranks nor launchers, such as a batch script's
 * shell and its commands. They are summed like a rank, and their work always counts. Their waits
 * count only while no launch runs: a shell that waits for mpirun is not the job sleeping. */
#pragma once

#include "daemon/collector/time/state.h"

/* After the ranks' intervals have ended, so that the step's `launches` are complete. */
void script_end_interval(struct step *step);
/* Takes over the time of a wrapper that was taken for a rank until it started ranks itself. */
void script_absorb(struct step *step, struct rank *wrapper);
void script_fill(struct step *step, struct profile *part);
