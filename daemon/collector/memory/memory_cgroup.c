#include "daemon/collector/memory/memory_cgroup.h"

#include <stdio.h>
#include <string.h>

#include "daemon/collector/step_cgroup.h"

bool memory_cgroups_find(struct kernel_files *files, pid_t task, struct memory_cgroup *step,
                         struct memory_cgroup *job)
{
    struct step_cgroup found = {0};

    step_cgroup_find(&found, files, task);

    const char *path = found.memory ? found.memory : found.unified;
    bool exists = path != NULL;
    if (exists) {
        step->unified = job->unified = !found.memory;
        snprintf(step->path, sizeof step->path, "%s", path);
        snprintf(job->path, sizeof job->path, "%.*s", (int)(strstr(path, "/step_") - path), path);
    }
    step_cgroup_free(&found);
    return exists;
}

int64_t memory_cgroup_charged_bytes(const struct memory_cgroup *cgroup, struct kernel_files *files)
{
    const char *name = cgroup->unified ? "current" : "usage_in_bytes";

    return scaled_number(kernel_read(files, "%s/memory.%s", cgroup->path, name), 1);
}

int64_t memory_cgroup_kernel_bytes(const struct memory_cgroup *cgroup, struct kernel_files *files)
{
    const char *text = kernel_read(files, "%s/memory.stat", cgroup->path);

    if (cgroup->unified)
        return value_of_key(text, "slab_reclaimable");
    return scaled_number(kernel_read(files, "%s/memory.kmem.usage_in_bytes", cgroup->path), 1);
}

int64_t memory_cgroup_cache_bytes(const struct memory_cgroup *cgroup, struct kernel_files *files)
{
    const char *text = kernel_read(files, "%s/memory.stat", cgroup->path);
    int64_t all = value_of_key(text, cgroup->unified ? "file" : "total_cache");
    int64_t shared = value_of_key(text, cgroup->unified ? "shmem" : "total_shmem");

    return known(all) && known(shared) ? or_zero(all - shared) : NONE;
}
