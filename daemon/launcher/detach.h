/* Leaving slurmstepd and its job behind. A process that stays in the step's cgroup or process tree
 * is killed with the step, and one that keeps its stderr hangs it. */
#pragma once

/* Returns in a new process that has inherited nothing but descriptors 0 to LAUNCHER_PAYLOAD_FD.
 * Each step is an attempt: what a kernel or a site forbids does not stop the rest. */
void detach_from_step(void);
