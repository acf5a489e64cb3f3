/* Readers of the client statistics of Lustre and NFS. Neither touches a mount, which may hang. */
#include <stdio.h>

#include "daemon/collector/node/devices.h"

enum lustre_field {
    LEAST,
    MOST,
    SUM,
    LUSTRE_FIELDS
};

enum nfs_field {
    SERVER_READ_BYTES = 4,
    SERVER_WRITE_BYTES,
    NFS_FIELDS
};

/* KEY COUNT samples [bytes] MIN MAX SUM. Lustre leaves out a line until it has a sample. */
static void parse_lustre_line(const char *text, const char *key, struct raw_counter *operations,
                              struct raw_counter *bytes)
{
    const char *line = after_key(text, key);
    const char *unit_end = line + strcspn(line, "]\n");
    uint64_t count = 0, fields[LUSTRE_FIELDS] = {0};

    if (*line && (!read_numbers(line, &count, 1) || *unit_end != ']' ||
                  read_numbers(unit_end + 1, fields, LUSTRE_FIELDS) != LUSTRE_FIELDS))
        return;
    *operations = counter64(count, 1);
    *bytes = counter64(fields[SUM], 1);
}

/* The directory is FSNAME-ADDRESS, where the address is a kernel pointer that users must not see.
 */
static void read_lustre_mount(struct kernel_files *files, const char *path, void *meter)
{
    struct device_reading mount = {.kind = "lustre"};
    struct raw_counter *counters = mount.counters;
    const char *text = kernel_read(files, "%s/stats", path);
    const char *name = basename(path), *dash = strrchr(name, '-');

    if (!*text || !dash)
        return;
    snprintf(mount.name, sizeof mount.name, "%.*s", (int)(dash - name), name);
    parse_lustre_line(text, "read_bytes", &counters[DEVICE_IN_OPERATIONS],
                      &counters[DEVICE_IN_BYTES]);
    parse_lustre_line(text, "write_bytes", &counters[DEVICE_OUT_OPERATIONS],
                      &counters[DEVICE_OUT_BYTES]);
    device_meter_add(meter, &mount);
}

void lustre_read(struct kernel_files *files, struct device_meter *meter)
{
    kernel_glob(files, "/sys/kernel/debug/lustre/llite/*", read_lustre_mount, meter);
    kernel_glob(files, "/proc/fs/lustre/llite/*", read_lustre_mount, meter);
}

/* One line of a mount's statistics, without its indent. */
static void parse_nfs_line(const char *line, struct raw_counter *counters)
{
    uint64_t fields[NFS_FIELDS];
    size_t key_length = strcspn(line, " \t\n");
    size_t count = read_numbers(line + key_length, fields, NFS_FIELDS);

    if (count == NFS_FIELDS && strncmp(line, "bytes:", key_length) == 0) {
        counters[DEVICE_IN_BYTES] = counter64(fields[SERVER_READ_BYTES], 1);
        counters[DEVICE_OUT_BYTES] = counter64(fields[SERVER_WRITE_BYTES], 1);
    } else if (count && strncmp(line, "READ:", key_length) == 0) {
        counters[DEVICE_IN_OPERATIONS] = counter64(fields[0], 1);
    } else if (count && strncmp(line, "WRITE:", key_length) == 0) {
        counters[DEVICE_OUT_OPERATIONS] = counter64(fields[0], 1);
    }
}

static bool starts_mount(const char *line)
{
    return strncmp(line, "device ", strlen("device ")) == 0;
}

void nfs_read(struct kernel_files *files, struct device_meter *meter)
{
    const char *line = kernel_read(files, "/proc/%d/mountstats", files->host_pid);

    while (line) {
        struct device_reading mount = {.kind = "nfs"};
        char header[1024], type[16];

        /* sscanf would measure the whole of a long text at each line. */
        snprintf(header, sizeof header, "%.*s", (int)strcspn(line, "\n"), line);
        bool is_nfs =
            sscanf(header, "device %*s mounted on %255s with fstype %15s", mount.name, type) == 2 &&
            (strcmp(type, "nfs") == 0 || strcmp(type, "nfs4") == 0);

        while ((line = next_line(line)) && !starts_mount(line))
            parse_nfs_line(line + strspn(line, " \t"), mount.counters);
        if (is_nfs)
            device_meter_add(meter, &mount);
    }
}
