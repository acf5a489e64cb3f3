/* Findings for a running job, whose totals are newer than its tables. */
#pragma once

#include "lib/findings/findings.h"

/* As findings_evaluate. `checkpoint` is the same job at the time of its tables, and has been
 * evaluated; NULL if the tables cannot be judged. */
void findings_evaluate_running(struct profile *profile, const struct profile *checkpoint,
                               const struct findings_config *config,
                               const struct findings_context *context);
