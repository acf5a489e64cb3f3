/* The files of one memory cgroup, in version 1 or 2. */
#pragma once

#include <limits.h>

#include "daemon/collector/kernel_files.h"

struct memory_cgroup {
    char path[PATH_MAX];
    bool unified; /* version 2 */
};

/* Those of a task's step and job. False where Slurm has made none. */
bool memory_cgroups_find(struct kernel_files *files, pid_t task, struct memory_cgroup *step,
                         struct memory_cgroup *job);

/* Each is NONE once the cgroup is gone, or if it has no memory controller. */
int64_t memory_cgroup_charged_bytes(const struct memory_cgroup *cgroup, struct kernel_files *files);
/* The kernel's memory for it: in version 2 the part that can be reclaimed, in version 1 all of it.
 * Brings the kernel's statistics of the cgroup up to date. */
int64_t memory_cgroup_kernel_bytes(const struct memory_cgroup *cgroup, struct kernel_files *files);
/* Without /dev/shm and other shared memory, which the kernel counts as cache. */
int64_t memory_cgroup_cache_bytes(const struct memory_cgroup *cgroup, struct kernel_files *files);
