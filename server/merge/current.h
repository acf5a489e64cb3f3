/* A running step or job has two profiles: one of its checkpoints, in which all figures are of one
 * moment, and the current one, in which the totals of its newest pulses are combined with those
 * tables. Readers get the current one. Rules that weigh a table against the totals get the first,
 * because figures of different moments would give wrong ratios. */
#pragma once

#include "lib/profile/profile.h"

/* Gives the merge of a step's pulses the tables of its checkpoints. */
void current_add_tables(struct profile *pulses, const struct profile *checkpoints);
/* False while a step has no tables, or those of some nodes are much older than the others. */
bool current_can_judge(const struct profile *checkpoints);

/* Both profiles of a job, while its steps are added in the order they began. */
struct job_merge {
    struct profile *current;
    struct profile *checkpoints; /* NULL unless the job runs and its tables can be judged */
    bool running;
    bool has_tables, has_running_step;
    int64_t steps_until_us; /* the latest moment of the checkpoints, but for the batch script's */
    int64_t waits_until_us; /* the end of the last step that added waits to the `progress` */
};

struct job_merge job_merge_begin(bool running);
/* Takes over both. `checkpoints` is NULL for a step that has ended. */
void job_merge_add(struct job_merge *merge, struct profile *step, struct profile *checkpoints);
void job_merge_finish(struct job_merge *merge);
