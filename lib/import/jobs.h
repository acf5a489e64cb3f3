/* Saved profiles of jobs, held back until all are read: how their allocations combine depends on
 * whether they are parts of a step, steps of a job, or different jobs. */
#pragma once

#include "lib/profile/profile.h"

/* `{0}` is none. */
struct saved_jobs {
    struct profile **profiles;
    size_t count;
};

/* Takes the profile if it describes a job, and says whether it did. */
bool jobs_hold(struct saved_jobs *jobs, struct profile *profile);
/* Leaves one profile for each job. If there are several, none keeps its allocation. */
void jobs_join_steps(struct saved_jobs *jobs);
