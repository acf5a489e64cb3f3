/* Disks, interfaces, fabric ports and network file systems. Each kind has a reader, which reports
 * raw counters; the meter turns successive readings into rows, through wraps and resets. */
#pragma once

#include "daemon/collector/kernel_files.h"
#include "lib/profile/tables/node.h"

enum device_counter {
    DEVICE_IN_BYTES,
    DEVICE_OUT_BYTES,
    DEVICE_IN_OPERATIONS,
    DEVICE_OUT_OPERATIONS,
    DEVICE_ERRORS,
    DEVICE_BUSY_US,
    DEVICE_TRANSMIT_WAITS,
    DEVICE_COUNTERS
};

struct raw_counter {
    uint64_t value;
    uint32_t scale; /* what one count is worth; 0 if the device has no such counter */
    uint32_t bits;  /* where it wraps */
};

struct device_reading {
    const char *kind; /* as in the devices table */
    char name[256];
    struct raw_counter counters[DEVICE_COUNTERS];
    bool is_port; /* and so listed even when idle */
    bool active;
    bool saturated; /* a counter has stopped at its largest value */
};

struct device_meter {
    struct table rows; /* of device_row, without the node */
    struct tracked_device *tracked;
    uint64_t readings;
};

void device_meter_init(struct device_meter *meter);
void device_meter_free(struct device_meter *meter);

/* Calls device_meter_add for each device of its kind. */
typedef void (*device_reader)(struct kernel_files *files, struct device_meter *meter);
/* Runs the readers, whose list ends with NULL. The first call sets the starting point. */
void device_meter_read(struct device_meter *meter, struct kernel_files *files,
                       const device_reader readers[]);
void device_meter_add(struct device_meter *meter, const struct device_reading *reading);

void disks_read(struct kernel_files *files, struct device_meter *meter);
void interfaces_read(struct kernel_files *files, struct device_meter *meter);
void infiniband_read(struct kernel_files *files, struct device_meter *meter);
void slingshot_read(struct kernel_files *files, struct device_meter *meter);
void lustre_read(struct kernel_files *files, struct device_meter *meter);
void nfs_read(struct kernel_files *files, struct device_meter *meter);

static inline struct raw_counter counter64(uint64_t value, uint32_t scale)
{
    return (struct raw_counter){.value = value, .scale = scale, .bits = 64};
}
