/* A step's processes: their forks, execs and exits, and their CPU time. To bound memory, those that
 * ended long ago are retired: added to the step's profile, and freed. */
#pragma once

#include "bpf/process/process.h"
#include "daemon/collector/step.h"

/* An `id` of 0 makes the step's remainder. */
struct process *process_create(struct step *step, uint64_t id, int64_t pid);

/* A fork, an exec or an exit. */
void process_handle_event(struct step *step, const struct event_header *event);
/* Returns the process that it was added to. */
struct process *process_add_usage(struct step *step, const struct usage_event *event);

/* Ends the processes that the last scan did not find, whose exits must have been lost. */
void processes_end_unseen(struct step *step);
/* Moves the usage that did not fit in the ring to the step's remainder. */
void processes_take_spill(struct step *step);

/* No layer may be in the middle of a hook. */
void processes_retire(struct collector *collector);
/* Frees all of the step's processes. */
void processes_clear(struct step *step);
