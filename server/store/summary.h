/* What the job list and the site view need to know of a job without opening its profile. */
#pragma once

#include "lib/profile/profile.h"
#include "server/store/db.h"

void summary_replace(struct db *db, int64_t job, const struct profile *profile);
