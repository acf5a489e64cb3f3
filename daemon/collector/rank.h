/* A step's ranks. A rank lives while any of its processes is in memory. */
#pragma once

#include "bpf/process/process.h"
#include "daemon/collector/step.h"

/* Moves the process to `rank`, which may be NULL. */
void rank_join(struct step *step, struct process *process, struct rank *rank);
/* Makes the process a rank of the launch that is the step itself. */
void rank_assign_task(struct step *step, struct process *process, int64_t number);
/* Decides the rank of a process that has just execed. */
void rank_assign(struct step *step, struct process *process, const struct variable variables[]);

/* Keeps in its rank the figures of a process that is about to be freed. */
void rank_keep_figures(struct step *step, const struct process *process);
