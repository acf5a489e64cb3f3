/* A job's profile from the server, now or once the job has ended. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"
#include "lib/util/error.h"
#include "lib/wire/job_name.h"

struct load_options {
    const char *cluster, *run; /* NULL for the newest */
    double wait_s;             /* until the job has ended; 0 takes it as it is */
    bool is_srun_summary;      /* srun's user is waiting, so a server error is not retried */
};

struct profile *fetch_profile(const struct job_name *name, const struct load_options *options,
                              struct error *error);

/* What follows from one request, for a command that makes it until the job is there. */
enum attempt_result {
    ATTEMPT_DONE,
    ATTEMPT_FAILED,
    ATTEMPT_RETRY,
};

/* The route of a job or step, followed by `tail`, with `wait` unless that is 0. */
void fetch_path(struct buffer *path, const struct job_name *name, const char *tail,
                const struct load_options *options, double wait_s);
