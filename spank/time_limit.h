/* Before 23.02, Slurm tells neither a plugin nor the job how long the job may run. */
#pragma once

#include <stdint.h>

/* In seconds; -1 if there is no limit, if the controller is slow, or on a Slurm that puts the limit
 * in the environment. It costs an RPC, so only one process of a step may ask. */
int64_t time_limit_ask_controller(uint32_t job_id);
