/* A stall that lasts, and the words for it, which the report and `dcprof watch` share. */
#pragma once

#include "lib/config/config.h"
#include "lib/profile/progress.h"
#include "lib/util/buffer.h"

/* Whether the job has done nothing for long enough, up to now or until it was cut short.
 * `job->step` is set where `progress` covers less than the whole job. */
bool stall_lasts(const struct job_progress *progress, const struct job *job,
                 const struct findings_config *config);
/* A sentence on what the job has waited for since `progress->last_us`. */
void stall_describe(const struct job_progress *progress, const struct job *job, struct buffer *out);
const char *stall_advice(const struct job_progress *progress);
