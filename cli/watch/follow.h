/* Follows a job's live stream: from before the job starts, through breaks, to its end. */
#pragma once

#include "cli/client/fetch.h"
#include "cli/watch/watcher.h"
#include "lib/wire/job_name.h"

/* `options->wait_s` is how long a running job may send nothing before it counts as not profiled.
 * `node` may be NULL. */
int follow_job(const struct job_name *name, const struct load_options *options, const char *node,
               struct watcher *watcher, struct error *error);
