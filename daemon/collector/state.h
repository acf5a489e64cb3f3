/* All that the collector knows. One `struct collector` is passed down, and each step points to it.
 */
#pragma once

#include "bpf/common/member.h"
#include "lib/config/config.h"
#include "lib/wire/layer_table.h"

/* A layer's own pointer in a step, a rank or a process, NULL at first. In the collector it is the
 * layer's instance. */
#define LAYER_STATE(owner, layer) ((owner)->layer_state[__builtin_ctz(layer)])

struct collector {
    const struct config *config; /* as it was at the start */
    const char *config_path;
    struct event_base *loop; /* layers may add their own descriptors and timers */
    struct loader *loader;
    struct step *steps; /* those that run, oldest first; see STEPS_FOR_EACH */
    void *layer_state[LAYER_COUNT];

    /* The core's own. */
    struct layer_instance *layers; /* one for each row of the table */
    struct process_tracker *tracker;
    struct step *steps_by_slot[STEP_SLOTS];
    uint32_t last_step_id;
    uint64_t scan_count;      /* of the process tracker's scans of all tasks */
    bool kernel_counts_bytes; /* it has CONFIG_TASK_IO_ACCOUNTING */

    /* NULL until the process tracker has loaded. */
    struct shared_maps {
        volatile struct step_slot *steps;
        volatile struct quota_usage *users;
    } maps;
    struct event_ring {
        struct ring_buffer *buffer;
        struct event *readable;
        size_t bytes_this_drain;
        uint64_t drained_until_ns; /* what was sent before this time has been handled */
    } ring;
};
