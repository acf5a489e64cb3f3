#include "daemon/collector/node/devices.h"

#include <stdio.h>

#include "lib/profile/profile.h"
#include "lib/util/alloc.h"

static const size_t column_offsets[DEVICE_COUNTERS] = {
    [DEVICE_IN_BYTES] = offsetof(struct device_row, in_bytes),
    [DEVICE_OUT_BYTES] = offsetof(struct device_row, out_bytes),
    [DEVICE_IN_OPERATIONS] = offsetof(struct device_row, in_operations),
    [DEVICE_OUT_OPERATIONS] = offsetof(struct device_row, out_operations),
    [DEVICE_ERRORS] = offsetof(struct device_row, errors),
    [DEVICE_BUSY_US] = offsetof(struct device_row, busy_us),
    [DEVICE_TRANSMIT_WAITS] = offsetof(struct device_row, transmit_waits),
};

struct tracked_device {
    struct raw_counter last[DEVICE_COUNTERS];
    uint64_t seen_in; /* which of the meter's readings */
    bool incomplete;
    UT_hash_handle hh;
    char key[];
};

/* A counter that falls from the top quarter of its range to the bottom quarter has wrapped. Any
 * other fall is a reset, and what it counted just before is lost. */
static int64_t counter_gain(struct raw_counter last, struct raw_counter now, bool *incomplete)
{
    uint64_t largest = UINT64_MAX >> (64 - now.bits);
    bool wrapped = last.value > largest - largest / 4 && now.value < largest / 4;
    uint64_t counts = (now.value - last.value) & largest;
    int64_t gain;

    if (now.value < last.value && !wrapped) {
        counts = now.value;
        *incomplete = true;
    }
    if (__builtin_mul_overflow(counts, now.scale, &gain)) {
        *incomplete = true;
        return 0;
    }
    return gain;
}

static struct tracked_device *track(struct device_meter *meter,
                                    const struct device_reading *reading)
{
    char key[sizeof reading->name + 32];
    size_t length = snprintf(key, sizeof key, "%s %s", reading->kind, reading->name);
    struct tracked_device *device;

    HASH_FIND(hh, meter->tracked, key, length, device);
    if (device)
        return device;
    device = xcalloc(1, sizeof *device + length);
    memcpy(device->key, key, length);
    /* If it appears after the first reading, it may already have counted traffic of the job's. */
    device->incomplete = meter->readings > 1;
    HASH_ADD_KEYPTR(hh, meter->tracked, device->key, length, device);
    return device;
}

/* Returns whether any counter moved. */
static bool take_gains(struct tracked_device *device, const struct device_reading *reading,
                       int64_t gains[DEVICE_COUNTERS])
{
    bool moved = false;

    for (size_t i = 0; i < DEVICE_COUNTERS; i++) {
        struct raw_counter now = reading->counters[i], *last = &device->last[i];

        gains[i] = NONE;
        if (!now.scale)
            continue;
        gains[i] = last->scale ? counter_gain(*last, now, &device->incomplete) : 0;
        moved |= gains[i] > 0;
        *last = now;
    }
    return moved;
}

void device_meter_add(struct device_meter *meter, const struct device_reading *reading)
{
    struct tracked_device *device = track(meter, reading);
    int64_t gains[DEVICE_COUNTERS];

    if (device->seen_in == meter->readings)
        return; /* it is listed twice: one mount lies over another */
    device->seen_in = meter->readings;
    if (!take_gains(device, reading, gains) && !reading->is_port && !device->incomplete)
        return;

    struct device_row *row =
        table_row(&meter->rows, &(struct device_row){.kind = reading->kind, .name = reading->name});
    for (size_t i = 0; i < DEVICE_COUNTERS; i++)
        value_add((int64_t *)((char *)row + column_offsets[i]), gains[i]);
    if (reading->is_port)
        row->active = value_max(row->active, reading->active);
    row->row.lower_bound |= device->incomplete || reading->saturated;
}

static void forget_devices_before(struct device_meter *meter, uint64_t reading)
{
    struct tracked_device *device, *next;

    HASH_ITER (hh, meter->tracked, device, next) {
        if (device->seen_in < reading) {
            HASH_DEL(meter->tracked, device);
            free(device);
        }
    }
}

void device_meter_init(struct device_meter *meter)
{
    *meter = (struct device_meter){.rows.spec = &devices_spec};
}

void device_meter_free(struct device_meter *meter)
{
    forget_devices_before(meter, UINT64_MAX);
    table_clear(&meter->rows);
}

void device_meter_read(struct device_meter *meter, struct kernel_files *files,
                       const device_reader readers[])
{
    meter->readings++;
    for (; *readers; readers++)
        (*readers)(files, meter);
    forget_devices_before(meter, meter->readings);
    if (table_count(&meter->rows) > 2 * devices_spec.part_limit)
        table_trim(&meter->rows, devices_spec.part_limit);
}
