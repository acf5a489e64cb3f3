/* From the reports of a process's threads to its split, which is then passed on to its rank or to
 * the step's script. */
#pragma once

#include "daemon/collector/time/state.h"

void process_account_add_report(struct step *step, struct process *process,
                                const struct thread_report *report);
void process_account_add_sample(struct step *step, struct process *process,
                                const struct cpu_sample *sample);
/* Counts its time up to the step's tick, or to its own end. */
void process_account_end_interval(struct step *step, struct process *process);
