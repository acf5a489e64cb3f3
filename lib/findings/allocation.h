/* What the rules on unused nodes, CPUs and memory share. */
#pragma once

#include "lib/findings/analysis.h"

/* A batch step holds the whole allocation while other steps use it. With GPUs, idle CPUs may be
 * just as they should be. Outside Slurm nothing was asked for. */
bool allocation_can_be_judged(const struct analysis *analysis);
/* A run that is unfinished or was cut short may have had its parallel part ahead. */
bool allocation_saw_whole_run(const struct profile *profile);
/* Gives the finding its core-seconds. It is only a note in a job that crashed or was cancelled. */
void allocation_free_cores(const struct analysis *analysis, double cores,
                           struct finding_draft *draft);
/* The tasks that the job's CPUs were asked for as, on the nodes that reported. A batch script's are
 * not known; if it asked for whole cores, this is twice too many, and the advice errs high. */
double allocation_tasks(const struct job *job);
/* Adds an option to a list of them in the advice. */
void allocation_ask_for(struct finding_draft *draft, bool is_safe, const char *name, double value,
                        const char *unit);
