#include "daemon/collector/node/node_meter.h"

#include "daemon/collector/node/vmstat.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

static const device_reader device_readers[] = {
    disks_read, interfaces_read, infiniband_read, slingshot_read, lustre_read, nfs_read, NULL,
};

struct node_meter *node_meter_create(const char *root, pid_t host_pid, int64_t now_us)
{
    struct node_meter *meter = xcalloc(1, sizeof *meter);

    meter->files = (struct kernel_files){.root = root, .host_pid = host_pid};
    meter->start_us = now_us;
    device_meter_init(&meter->devices);
    record_init(node_stats_columns, &meter->stats);
    record_init(node_wide_columns, &meter->last);
    node_meter_read(meter, now_us);
    return meter;
}

void node_meter_destroy(struct node_meter *meter)
{
    if (!meter)
        return;
    device_meter_free(&meter->devices);
    step_cgroup_free(&meter->cgroup);
    kernel_files_free(&meter->files);
    free(meter);
}

void node_meter_read(struct node_meter *meter, int64_t now_us)
{
    struct node_wide reading;

    cgroup_usage_read(&meter->cgroup, &meter->files, &meter->stats.step);
    vmstat_read(&meter->files, &reading);
    vmstat_advance(&meter->stats.node_wide, &meter->last, &reading);
    meter->stats.node_wide.elapsed_us = now_us - meter->start_us;
    device_meter_read(&meter->devices, &meter->files, device_readers);
    kernel_files_free(&meter->files);
}

void node_meter_fill(const struct node_meter *meter, const char *node, struct profile *profile)
{
    struct node_row *row = profile_nodes(profile, &(struct node_row){.node = node});
    int64_t oom_kills = value_max(row->stats.step.oom_kills, meter->stats.step.oom_kills);

    record_merge(node_stats_columns, &row->stats, &meter->stats);
    row->stats.step.oom_kills = oom_kills; /* the memory layer counts the same ones */
    TABLE_FOR_EACH (const struct device_row, device, &meter->devices.rows) {
        struct device_row *copy = table_copy_row(&profile->devices, device);

        if (!copy->row.other)
            text_set(&copy->node, node);
        table_insert(&profile->devices, copy);
    }
}
