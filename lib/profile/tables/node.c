#include "lib/profile/profile.h"
#include "lib/util/text.h"

DEFINE_RECORD(pressure, PRESSURE_COLUMNS);
DEFINE_RECORD(cgroup_figures, CGROUP_COLUMNS);
DEFINE_RECORD(step_resources, STEP_RESOURCE_COLUMNS);
DEFINE_RECORD(node_wide, NODE_WIDE_COLUMNS);
DEFINE_RECORD(node_stats, NODE_STATS_COLUMNS);
DEFINE_RECORD(device_row, DEVICE_COLUMNS);

static double device_weight(const void *row)
{
    const struct device_row *device = row;

    return (double)value_sum(device->in_bytes, device->out_bytes);
}

static void device_on_any_node(void *row)
{
    text_set(&((struct device_row *)row)->node, NULL);
}

const struct table_spec devices_spec = {
    .name = "devices",
    .description = "Disks, interfaces, fabric ports and network file systems; all node-wide.",
    ROWS_OF(device_row),
    .limit = 1024,
    .part_limit = 64,
    .weight = device_weight,
    .coarsen = device_on_any_node,
    .grouping = GROUPED_AS_ROWS,
};

bool device_is_fabric(const struct device_row *device)
{
    return text_equal(device->kind, "infiniband") || text_equal(device->kind, "efa") ||
           text_equal(device->kind, "slingshot");
}
