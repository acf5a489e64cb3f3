/* Making, starting and freeing a step. Nothing here calls the kernel. */
#pragma once

#include "daemon/collector/step.h"

/* Fails if the node or the user has too many steps. Call layers_load and step_start next. */
struct step *step_create(struct collector *collector, const struct step_begin *request,
                         pid_t host_pid, struct error *error);
/* Adds it to the running steps, turns on its layers, and shows it to the BPF programs. */
void step_start(struct step *step);
/* Adds one of Slurm's tasks, which has yet to exec. `rank` may be NONE. */
struct process *step_add_task(struct step *step, uint64_t id, int64_t pid, int64_t rank);
void step_destroy(struct step *step);
