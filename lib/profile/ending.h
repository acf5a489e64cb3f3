/* How a step or job ended: its outcome, from what its nodes saw or from its steps. */
#pragma once

#include "lib/profile/profile.h"

/* Sets job.outcome, and what it says of the first task to fail. profile_finish calls it. */
void ending_derive(struct profile *profile);
/* Its place in JOB_OUTCOMES, where the later outranks the earlier; -1 if it is none of them. */
int outcome_order(const char *outcome);
/* Whether it has ended, and is known not to have completed. */
bool outcome_is_bad(const char *outcome);
