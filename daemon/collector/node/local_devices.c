/* Readers of /proc/diskstats and /proc/net/dev. */
#include <stdio.h>

#include "daemon/collector/node/devices.h"

enum {
    SECTOR_BYTES = 512
};

enum disk_field {
    READS = 0,
    SECTORS_READ = 2,
    WRITES = 4,
    SECTORS_WRITTEN = 6,
    BUSY_MS = 9,
    DISK_FIELDS
};

enum interface_field {
    RX_BYTES,
    RX_PACKETS,
    RX_ERRORS,
    RX_DROPS,
    TX_BYTES = 8,
    TX_PACKETS,
    TX_ERRORS,
    TX_DROPS,
    INTERFACE_FIELDS
};

/* Partitions repeat their disk's traffic, and loop devices that of the disk beneath. */
static bool is_whole_disk(const struct kernel_files *files, const char *name)
{
    return strncmp(name, "loop", 4) != 0 && kernel_has(files, "/sys/block", name);
}

void disks_read(struct kernel_files *files, struct device_meter *meter)
{
    for (const char *line = kernel_read(files, "/proc/diskstats"); line; line = next_line(line)) {
        struct device_reading disk = {.kind = "disk"};
        uint64_t fields[DISK_FIELDS];
        int offset;

        if (sscanf(line, "%*s %*s %255s%n", disk.name, &offset) != 1 ||
            read_numbers(line + offset, fields, DISK_FIELDS) != DISK_FIELDS ||
            !is_whole_disk(files, disk.name))
            continue;
        disk.counters[DEVICE_IN_BYTES] = counter64(fields[SECTORS_READ], SECTOR_BYTES);
        disk.counters[DEVICE_OUT_BYTES] = counter64(fields[SECTORS_WRITTEN], SECTOR_BYTES);
        disk.counters[DEVICE_IN_OPERATIONS] = counter64(fields[READS], 1);
        disk.counters[DEVICE_OUT_OPERATIONS] = counter64(fields[WRITES], 1);
        disk.counters[DEVICE_BUSY_US] =
            (struct raw_counter){.value = fields[BUSY_MS], .scale = 1000, .bits = 32};
        device_meter_add(meter, &disk);
    }
}

void interfaces_read(struct kernel_files *files, struct device_meter *meter)
{
    const char *text = kernel_read(files, "/proc/%d/net/dev", files->host_pid);

    for (const char *line = text; line; line = next_line(line)) {
        struct device_reading interface = {.kind = "interface"};
        uint64_t fields[INTERFACE_FIELDS];
        int offset = 0;

        if (sscanf(line, " %255[^:\n]:%n", interface.name, &offset) != 1 || !offset ||
            read_numbers(line + offset, fields, INTERFACE_FIELDS) != INTERFACE_FIELDS)
            continue;
        interface.counters[DEVICE_IN_BYTES] = counter64(fields[RX_BYTES], 1);
        interface.counters[DEVICE_OUT_BYTES] = counter64(fields[TX_BYTES], 1);
        interface.counters[DEVICE_IN_OPERATIONS] = counter64(fields[RX_PACKETS], 1);
        interface.counters[DEVICE_OUT_OPERATIONS] = counter64(fields[TX_PACKETS], 1);
        interface.counters[DEVICE_ERRORS] = counter64(
            fields[RX_ERRORS] + fields[RX_DROPS] + fields[TX_ERRORS] + fields[TX_DROPS], 1);
        device_meter_add(meter, &interface);
    }
}
