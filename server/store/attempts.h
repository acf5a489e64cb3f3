/* Which job a step belongs to, when requeues and wrap-around reuse job and step IDs. */
#pragma once

#include "lib/profile/profile.h"
#include "server/store/db.h"

/* Returns the key of the step with these facts, adding it, and its job, if they are new. */
int64_t attempts_step_for(struct db *db, const struct job *facts, int64_t now_us);
