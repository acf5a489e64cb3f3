/* Finding the cgroup that Slurm gives a step, in version 1 or 2. Any other cgroup is ignored, since
 * it also holds processes that are not the step's. */
#pragma once

#include "daemon/collector/kernel_files.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

/* The paths of its folders, each NULL if there is none. */
struct step_cgroup {
    char *unified;          /* version 2 */
    char *memory, *cpuacct; /* version 1 */
};

/* Looks for it from one of the step's tasks, unless it is already known. */
void step_cgroup_find(struct step_cgroup *cgroup, struct kernel_files *files, pid_t task);
void step_cgroup_free(struct step_cgroup *cgroup);
