/* The cgroup that Slurm gives a step, in version 1 or 2. Any other cgroup is shared with processes
 * that are not the step's, and is not read. */
#pragma once

#include "daemon/collector/kernel_files.h"

/* `{0}` is no cgroup. */
struct step_cgroup {
    char *unified;
    char *memory, *cpuacct; /* version 1 */
};

/* Looks for it from one of the step's tasks, unless it is already known. */
void step_cgroup_find(struct step_cgroup *cgroup, struct kernel_files *files, pid_t task);
/* Updates `step`. Slurm removes the cgroup as the step ends: the last figures then stay. */
void step_cgroup_read(const struct step_cgroup *cgroup, struct kernel_files *files,
                      struct step_resources *step);
void step_cgroup_free(struct step_cgroup *cgroup);
