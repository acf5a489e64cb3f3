/* The time layer's two hooks in the scheduler, which measure each sleep. They add a cost to every
 * context switch on the node, and so run under a governor. */
#pragma once

#include "daemon/collector/budget/governor.h"

struct scheduler_hooks {
    struct collector *collector;
    struct time_bpf *bpf;
    struct governor *governor; /* NULL until the first step */
};

/* Between the opening and the loading of the programs. */
void scheduler_hooks_prepare(struct scheduler_hooks *hooks, struct collector *collector,
                             struct time_bpf *bpf, uint64_t entry_ns);
/* Creates the governor if there is none yet. Call it on the event loop's thread. */
int scheduler_hooks_start(struct scheduler_hooks *hooks, struct error *error);
