/* What a step has used, by the counters of its cgroup. */
#pragma once

#include "daemon/collector/step_cgroup.h"
#include "lib/profile/tables/node.h"

/* Updates `step`. Slurm removes the cgroup as the step ends: the last figures then stay. */
void cgroup_usage_read(const struct step_cgroup *cgroup, struct kernel_files *files,
                       struct step_resources *step);
