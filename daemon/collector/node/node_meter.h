/* All that /proc and /sys say about a node while one step runs on it. */
#pragma once

#include "daemon/collector/node/cgroup_usage.h"
#include "daemon/collector/node/devices.h"
#include "lib/profile/profile.h"

struct node_meter {
    struct kernel_files files;
    struct step_cgroup cgroup;
    struct device_meter devices;
    struct node_stats stats;
    struct node_wide last;
    int64_t start_us;
};

/* Takes the first reading. Times are on any steady clock. */
struct node_meter *node_meter_create(const char *root, pid_t host_pid, int64_t now_us);
void node_meter_destroy(struct node_meter *meter);

void node_meter_read(struct node_meter *meter, int64_t now_us);
/* Writes the figures so far into the row of `node`, and its devices. */
void node_meter_fill(const struct node_meter *meter, const char *node, struct profile *profile);
