/* What this node sees of how a step ends, for job.ending. lib/profile/ending.h draws the
 * conclusion, once the nodes' parts are merged. */
#pragma once

#include "bpf/process/process.h"
#include "daemon/collector/step.h"

void ending_note_process(struct step *step, const struct process *process,
                         const struct usage_event *last_event);
/* The plugin's report of a task's end. */
void ending_note_task(struct step *step, const struct task_end *task);

/* Once all tasks have ended: false if it is certain that Slurm sent them no fatal signal. */
bool ending_may_be_signalled(const struct step *step);
/* Fills job.ending. Call events_flush first. */
void ending_finish_step(struct step *step, enum slurm_state slurm_state);
