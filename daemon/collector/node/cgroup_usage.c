#include "daemon/collector/node/cgroup_usage.h"

#include <string.h>

#include "daemon/collector/node/vmstat.h"

/* Version 1 says "no limit" with a number near 2^63. */
static const int64_t unlimited_bytes = INT64_C(1) << 62;

static int64_t least_memory_limit(struct kernel_files *files, const char *path)
{
    const char *top = path + strlen(CGROUP_MOUNT);
    int64_t least = NONE;

    for (const char *end = strchr(path, '\0'); end > top; end = memrchr(path, '/', end - path)) {
        const char *text = kernel_read(files, "%.*s/memory.max", (int)(end - path), path);

        least = value_min(least, scaled_number(text, 1));
    }
    return least;
}

static void read_unified(const char *path, struct kernel_files *files, struct step_resources *now)
{
    const char *text = kernel_read(files, "%s/cpu.stat", path);

    now->cgroup.cpu_us = value_of_key(text, "usage_usec");
    now->throttled_us = value_of_key(text, "throttled_usec");
    text = kernel_read(files, "%s/memory.stat", path);
    now->cgroup.memory_bytes = value_sum(value_of_key(text, "anon"), value_of_key(text, "shmem"));
    now->oom_kills = value_of_key(kernel_read(files, "%s/memory.events", path), "oom_kill");
    if (known(now->cgroup.memory_bytes))
        now->cgroup.memory_limit_bytes = least_memory_limit(files, path);
    pressure_read(files, path, ".pressure", &now->cgroup.pressure);
}

static void read_memory(const char *path, struct kernel_files *files, struct step_resources *now)
{
    const char *text = kernel_read(files, "%s/memory.stat", path);
    int64_t limit = value_of_key(text, "hierarchical_memory_limit");

    now->cgroup.memory_bytes =
        value_sum(value_of_key(text, "total_rss"), value_of_key(text, "total_shmem"));
    now->cgroup.memory_limit_bytes = limit < unlimited_bytes ? limit : NONE;
    now->oom_kills = value_of_key(kernel_read(files, "%s/memory.oom_control", path), "oom_kill");
}

static void read_cpuacct(const char *path, struct kernel_files *files, struct step_resources *now)
{
    int64_t used_ns = scaled_number(kernel_read(files, "%s/cpuacct.usage", path), 1);

    now->cgroup.cpu_us = known(used_ns) ? used_ns / 1000 : NONE;
}

static void keep_known(record_type type, void *kept, const void *now)
{
    COLUMNS_FOR_EACH (column, type) {
        if (column->storage == STORAGE_RECORD)
            keep_known(column->record, column_value(column, kept), column_value(column, now));
        else if (!column_is_null(column, now))
            column_copy(column, kept, now);
    }
}

void cgroup_usage_read(const struct step_cgroup *cgroup, struct kernel_files *files,
                       struct step_resources *step)
{
    struct step_resources now;

    record_init(step_resources_columns, &now);
    if (cgroup->unified)
        read_unified(cgroup->unified, files, &now);
    if (cgroup->memory)
        read_memory(cgroup->memory, files, &now);
    if (cgroup->cpuacct)
        read_cpuacct(cgroup->cpuacct, files, &now);
    now.peak_memory_bytes = value_max(step->peak_memory_bytes, now.cgroup.memory_bytes);
    now.oom_kills = value_max(step->oom_kills, now.oom_kills);
    keep_known(step_resources_columns, step, &now);
}
