/* How a step or job ended: its outcome, from what its nodes saw or from its steps. */
#pragma once

#include "lib/profile/profile.h"

/* Sets job.outcome, and what it says of the first task to fail. profile_finish calls it. */
void ending_derive(struct profile *profile);
