#include "lib/wire/pulse.h"

#include "lib/profile/json.h"

DEFINE_RECORD(pulse, PULSE_COLUMNS);

static void add_fabric(struct pulse *pulse, const struct profile *part)
{
    TABLE_FOR_EACH (const struct device_row, device, &part->devices) {
        if (device_is_fabric(device)) {
            value_add(&pulse->fabric_rx_bytes, device->in_bytes);
            value_add(&pulse->fabric_tx_bytes, device->out_bytes);
        }
    }
}

char *pulse_describe(const struct profile *part)
{
    const struct node_row *node = (const struct node_row *)part->nodes.rows;
    struct buffer text = {0};
    struct pulse pulse; /* it only borrows from the part */

    record_init(pulse_columns, &pulse);
    pulse.step = part->job.step;
    pulse.run = part->job.run;
    pulse.node_count = part->job.node_count;
    pulse.part = part->part;
    pulse.start_us = part->job.start_us;
    pulse.time_us = value_max(part->job.updated_us, part->job.end_us);
    pulse.layers = part->quality.layers;
    pulse.syscall_coverage = part->quality.hooks.syscall_coverage;
    pulse.suspended_us = part->job.suspended_us;
    pulse.uncounted_io = part->quality.hooks.uncounted_io;
    pulse.progress = part->progress;
    pulse.totals = part->totals;
    if (node)
        pulse.node_wide = node->stats.node_wide;
    add_fabric(&pulse, part);

    record_write_scalars(pulse_columns, &pulse, &text);
    return buffer_take(&text);
}

bool pulse_holds(const struct profile *profile, const struct table *table)
{
    return table == &profile->nodes || table == &profile->node_outliers ||
           table == &profile->devices;
}

void pulse_drop_tables(struct profile *profile)
{
    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++)
        if (!pulse_holds(profile, &profile->tables[i]))
            table_clear(&profile->tables[i]);
}
