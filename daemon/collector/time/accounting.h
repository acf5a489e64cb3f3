/* A step's accounting of time, apart from the kernel. Threads' reports go into their processes'
 * accounts. At each tick these are added to the accounts of the ranks and the script, and those to
 * the profile. It reads no clock but the step's ticks. */
#pragma once

#include "daemon/collector/time/process_account.h"

/* `steps` is the first of the node's steps, among which are the job's others. */
void accounting_begin(struct step *step, struct step *steps);
void accounting_end(struct step *step, struct step *steps);

/* Samples come in the order of their timer ticks. */
void accounting_add_sample(struct step *step, const struct cpu_sample *sample);
/* Returns whether a rank has begun since the last tick. */
bool accounting_tick(struct step *step);
void accounting_forget_process(struct step *step, struct process *process);
void accounting_forget_rank(struct step *step, struct rank *rank);
void accounting_fill(struct step *step, struct profile *part);
