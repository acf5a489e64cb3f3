/* What only Slurm's controller knows. Each question costs it an RPC or two, so only a few processes
 * of a step may ask, and each waits only briefly for the answer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/wire/step_message.h"

/* -1 is unknown, or no limit. */
struct job_limits {
    int64_t seconds;
    int64_t megabytes_per_node, megabytes_per_cpu;
    int64_t restart_count;
};

/* Slurm does not tell a plugin how long the job may run; nor, where memory is not a resource that
 * it hands out, how much of it an srun asked for. SLURM_JOB_END_TIME, from 23.02, and a batch
 * script's SLURM_RESTART_COUNT are set only after a task is forked. */
struct job_limits controller_ask_limits(uint32_t job_id);

enum {
    MAX_HET_COMPONENTS = 128
};

struct het_components {
    bool has_step[MAX_HET_COMPONENTS]; /* by offset */
};

/* Which components of a heterogeneous job run a step; none if the controller is slow. */
struct het_components controller_ask_components(uint32_t leader_id, int count, uint32_t step_id);

struct ended_step {
    uint32_t job_id, step_id;
    bool is_script;
    bool has_ended_well;   /* its tasks on this node, as far as it knows */
    const char *job_nodes; /* the allocation, as a host list */
};

/* Slurm does not tell a plugin why it ends a step. To be asked before stepd reports the step's end.
 */
enum slurm_state controller_ask_state(const struct ended_step *step);
