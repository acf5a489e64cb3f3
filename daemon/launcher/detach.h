/* Leaving slurmstepd and its job behind. A process that stays in the step's cgroup or process tree
 * is killed with the step, and one that keeps its stderr hangs it. */
#pragma once

#include "lib/util/error.h"

/* Returns in a new process that has inherited nothing but descriptors 0 to LAUNCHER_PAYLOAD_FD.
 * Fails if that process is still in a cgroup of the job. Resource limits and scheduling are reset
 * as far as the site allows. */
int detach_from_step(struct error *error);
