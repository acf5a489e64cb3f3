/* A job's profile from the server, now or once the job has ended. */
#pragma once

#include "cli/load.h"
#include "lib/util/buffer.h"
#include "lib/wire/job_name.h"

struct profile *fetch_profile(const struct job_name *name, const struct load_options *options,
                              struct error *error);

/* The route of a job or step, followed by `tail`, with `wait` unless that is 0. */
void fetch_path(struct buffer *path, const struct job_name *name, const char *tail,
                const struct load_options *options, double wait_s);
