/* What Slurm says of a job, which the server cannot know: that it has yet to start, or may start
 * more steps. It runs squeue, so that the client needs no Slurm library and works without Slurm. */
#pragma once

#include "lib/wire/job_name.h"

enum queue_state {
    QUEUE_ABSENT, /* ended, unknown, or there is no squeue */
    QUEUE_PENDING,
    QUEUE_RUNNING,
};

/* Each call is a request to slurmctld: make them seconds apart. `cluster` may be NULL. */
enum queue_state queue_state_of(const struct job_name *name, const char *cluster);
