/* What a layer provides. A layer is a row of lib/wire/layer_table.h, and a folder here that defines
 * `const struct layer_ops NAME_layer`. Its BPF program, bpf/FOLDER/NAME.bpf.c, becomes the skeleton
 * "NAME.skel.h", which loader.h loads.
 *
 * A layer adds what it measures to a process's `counters`, which the core sums into ranks, nodes
 * and totals, to a process's or a rank's `time`, and to the tables of the step's `profile`.
 *
 * Every hook is optional. Hooks run on the event loop's thread, and must not block or touch a job's
 * paths. Those that take a step are called only if the layer is on for that step. */
#pragma once

#include <event2/event.h>

#include "daemon/collector/iterator.h"
#include "daemon/collector/ktime.h"
#include "daemon/collector/loader.h"
#include "daemon/collector/step.h"
#include "lib/wire/part_kind.h"

struct layer_ops {
    /* The size of the layer's instance. The core allocates it, zeroed, and passes it as `self`. */
    size_t size;
    /* It is off for a step unless the process tracker works. */
    bool needs_members;
    /* It is off for a step, for the same reason, if this layer of an earlier row is. */
    enum layer needs_layer;
    /* `load` does not use the event loop, and may run on a thread of its own. */
    bool loads_in_parallel;
    /* For an internal layer, which has no name: how its blind spot begins when it is off. */
    const char *when_off;

    /* Once at the start, before the collector drops its capabilities. */
    void (*prepare)(void *self, const struct config *config);
    /* Frees what `prepare` made, at exit. */
    void (*release)(void *self);
    /* False if the step has nothing for the layer to measure, such as a GPU. The layer is then not
     * loaded for it, and its profile lists the layer neither as on nor as off. */
    bool (*applies)(void *self, const struct step *step);
    /* When a step first wants the layer; the step's tasks wait for it. A failure, here or in
     * step_begin, becomes a blind spot of the step, and the other layers go on. */
    int (*load)(void *self, struct collector *collector, struct error *error);
    /* At exit, and after `load` has failed. The next step then tries `load` again. */
    void (*unload)(void *self);

    /* Before the step has any task. After a failure, step_end is not called. */
    int (*step_begin)(void *self, struct step *step, struct error *error);
    /* One of Slurm's tasks, before it execs. */
    void (*task_begin)(void *self, struct step *step, struct process *process);
    /* Slurm has seen a task end; the step's cgroup will soon be gone. */
    void (*task_end)(void *self, struct step *step);
    /* After the final part. step_find and STEPS_FOR_EACH no longer give this step. */
    void (*step_end)(void *self, struct step *step);

    /* These four may be called while the event ring is drained, so they must not drain it. */

    /* Each new process, the step's `remainder` too. Set the layer's counters to 0 here. */
    void (*process_begin)(void *self, struct step *step, struct process *process);
    /* Before a process is freed: long after its end, or just before step_end. */
    void (*process_forget)(void *self, struct step *step, struct process *process);
    /* Before a rank is freed, once no process is left in it. Its `time` is read afterwards. */
    void (*rank_forget)(void *self, struct step *step, struct rank *rank);
    /* A record that the layer's BPF program gave to event_send, in order with forks and execs. */
    void (*event)(void *self, struct step *step, const struct event_header *event, size_t size);

    /* Once a round: reads the kernel's figures for all steps. A step whose final part follows has
     * `ending` set. */
    void (*collect)(void *self, struct collector *collector);
    /* Before each part, for the time from step->previous_tick_us to step->tick_us. */
    void (*tick)(void *self, struct step *step);
    /* Adds to a part what is not kept in step->profile. The core's rows are already there. */
    void (*fill)(void *self, struct step *step, struct profile *part, enum part_kind kind);
};
