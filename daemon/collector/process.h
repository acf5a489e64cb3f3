/* A step's processes: following their lives, and keeping their number in memory bounded. */
#pragma once

#include "bpf/process/process.h"
#include "daemon/collector/step.h"

void processes_init(int64_t max_running);

/* An `id` of 0 makes the step's remainder. */
struct process *process_create(struct step *step, uint64_t id, int64_t pid);

struct process *process_forked(struct step *step, const struct fork_event *event);
void process_execed(struct step *step, const struct exec_event *event);
struct process *process_used(struct step *step, const struct usage_event *event);

/* Ends the processes that a scan did not find, whose exits must have been lost. */
void processes_end_unseen(struct step *step, uint64_t scan);
/* Moves the usage that did not fit in the ring to the step's remainder. */
void processes_take_spill(struct step *step);

/* Folds processes that ended long enough ago into the step's profile, and frees them. */
void processes_retire(struct step *step);
/* Frees all of them. */
void processes_clear(struct step *step);
