/* Readers of fabric ports, which keep one counter in each file of /sys. */
#include <stdio.h>

#include "daemon/collector/node/devices.h"

/* A list of these ends with a NULL name. */
struct counter_file {
    const char *name;
    enum device_counter counter;
    uint32_t scale, bits;
};

/* Also RoCE and Omni-Path. Data is counted in words of four bytes. */
static const struct counter_file infiniband_files[] = {
    {"counters/port_rcv_data", DEVICE_IN_BYTES, 4, 64},
    {"counters/port_xmit_data", DEVICE_OUT_BYTES, 4, 64},
    {"counters/port_rcv_packets", DEVICE_IN_OPERATIONS, 1, 64},
    {"counters/port_xmit_packets", DEVICE_OUT_OPERATIONS, 1, 64},
    {"counters/port_rcv_errors", DEVICE_ERRORS, 1, 64},
    {"counters/port_xmit_wait", DEVICE_TRANSMIT_WAITS, 1, 64},
    {0},
};

static const struct counter_file efa_files[] = {
    {"hw_counters/rx_bytes", DEVICE_IN_BYTES, 1, 64},
    {"hw_counters/tx_bytes", DEVICE_OUT_BYTES, 1, 64},
    {"hw_counters/rx_pkts", DEVICE_IN_OPERATIONS, 1, 64},
    {"hw_counters/tx_pkts", DEVICE_OUT_OPERATIONS, 1, 64},
    {"hw_counters/rx_drops", DEVICE_ERRORS, 1, 64},
    {0},
};

/* These read VALUE@SECONDS.NANOSECONDS. */
static const struct counter_file slingshot_files[] = {
    {"device/telemetry/hni_sts_rx_ok_octets", DEVICE_IN_BYTES, 1, 56},
    {"device/telemetry/hni_sts_tx_ok_octets", DEVICE_OUT_BYTES, 1, 56},
    {0},
};

/* A file may hold "N/A (no PMA)". Counters of 32 bits stop at their top instead of wrapping. */
static void read_counters(struct kernel_files *files, const char *directory,
                          const struct counter_file *list, struct device_reading *port)
{
    for (const struct counter_file *file = list; file->name; file++) {
        uint64_t value;

        if (!read_numbers(kernel_read(files, "%s/%s", directory, file->name), &value, 1))
            continue;
        port->counters[file->counter] = (struct raw_counter){value, file->scale, file->bits};
        port->saturated |= value == UINT32_MAX;
    }
}

static void read_infiniband_port(struct kernel_files *files, const char *path, void *meter)
{
    bool is_efa = !kernel_has(files, path, infiniband_files[0].name) &&
                  kernel_has(files, path, efa_files[0].name);
    struct device_reading port = {.kind = is_efa ? "efa" : "infiniband", .is_port = true};
    char device[128], number[16];

    if (sscanf(path, "/sys/class/infiniband/%127[^/]/ports/%15s", device, number) != 2)
        return;
    snprintf(port.name, sizeof port.name, "%s:%s", device, number);
    port.active = strstr(kernel_read(files, "%s/state", path), "ACTIVE") != NULL;
    read_counters(files, path, is_efa ? efa_files : infiniband_files, &port);
    device_meter_add(meter, &port);
}

void infiniband_read(struct kernel_files *files, struct device_meter *meter)
{
    kernel_glob(files, "/sys/class/infiniband/*/ports/*", read_infiniband_port, meter);
}

static void read_slingshot_port(struct kernel_files *files, const char *path, void *meter)
{
    struct device_reading port = {.kind = "slingshot", .is_port = true};

    snprintf(port.name, sizeof port.name, "%s", basename(path));
    read_counters(files, path, slingshot_files, &port);
    /* Its link state has no documented file: a port that has ever received counts as up. */
    port.active = port.counters[DEVICE_IN_BYTES].value > 0;
    device_meter_add(meter, &port);
}

void slingshot_read(struct kernel_files *files, struct device_meter *meter)
{
    kernel_glob(files, "/sys/class/cxi/cxi*", read_slingshot_port, meter);
}
