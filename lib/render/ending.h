/* How a job or a step ended, in words. server/web/ending.js says the same on the pages. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"

/* As the job's columns of these names. A profile without an outcome may still have an exit code. */
struct ending {
    const char *outcome;
    const char *signal;
    int64_t exit_code;
    int64_t failed_exit_code;
    int64_t failed_rank;
    int64_t task_count;
};

struct ending ending_of_job(const struct profile *profile);

bool ending_is_known(struct ending ending);
bool ending_is_failure(struct ending ending);
/* Of two known endings. An exit code alone tells only success from failure. */
bool endings_differ(struct ending a, struct ending b);
/* "completed", "failed with exit code 3", "SIGSEGV in rank 1"; nothing if it is not known. */
void ending_append(struct ending ending, struct buffer *out);

/* Whether the job, or any step of it, is known not to have completed. */
bool profile_has_failure(const struct profile *profile);
/* The job's ending, then that of the first step that failed in a way of its own. */
void phrase_ending(const struct profile *profile, struct buffer *out);
