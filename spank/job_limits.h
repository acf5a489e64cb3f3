/* Slurm does not tell a plugin how long the job may run; nor, where memory is not a resource that
 * it hands out, how much of it an srun asked for. SLURM_JOB_END_TIME, from 23.02, is set only after
 * a task is forked. */
#pragma once

#include <stdint.h>

/* -1 is unknown, or no limit. */
struct job_limits {
    int64_t seconds;
    int64_t megabytes_per_node, megabytes_per_cpu;
};

/* All unknown if the controller is slow. It costs an RPC, so only one process of a step may ask. */
struct job_limits job_limits_ask_controller(uint32_t job_id);
