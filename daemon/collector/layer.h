/* A layer is a folder here whose layer.c defines `const struct collector_layer FOLDER_layer`; the
 * build finds it. Its BPF program, bpf/FOLDER/NAME.bpf.c, becomes the skeleton "NAME.skel.h".
 *
 * A layer adds what it measures, at any time, to a process's `counters`, which the core sums into
 * ranks, nodes and totals, to a process's or a rank's `time`, and to the tables of the step's
 * `profile`. Every hook is optional, runs on the one thread, and must not block or touch a job's
 * paths. */
#pragma once

#include <bpf/libbpf.h>
#include <event2/event.h>

#include "daemon/collector/kernel_types.h"
#include "daemon/collector/ktime.h"
#include "daemon/collector/loader.h"
#include "daemon/collector/step.h"
#include "lib/config/config.h"
#include "lib/util/buffer.h"
#include "lib/wire/part_kind.h"

/* Beside those of enum layer. It has no name and no LAYER_STATE, and comes with time and node. */
enum {
    LAYER_MEMORY = 1 << 15
};

struct layer_context {
    const char *config_path;
    const struct config *config; /* as it was at the start */
    struct event_base *loop;     /* for the layer's own descriptors and timers */
    struct loader *loader;
};

struct collector_layer {
    uint32_t layers;       /* enum layer: those that it measures */
    uint64_t capabilities; /* 1 << CAP_X for each that it needs beyond CAP_BPF and CAP_PERFMON */

    /* Called once at the start, whether or not a step will want the layer, while the collector
     * still has all of its capabilities. */
    void (*prepare)(const struct config *config);

    /* Called when a step first wants the layer. A failure, here or in step_begin, must undo its
     * work; it becomes the step's blind spot, and the other layers go on. */
    int (*load)(const struct layer_context *context, struct error *error);
    void (*unload)(void);
    /* `load` leaves the event loop alone, and so may run on a thread of its own: tasks wait for it.
     */
    bool loads_in_parallel;
    /* It knows a step's tasks from the process programs, and cannot work without them. */
    bool needs_members;

    /* Before the step has any task. */
    int (*step_begin)(struct step *step, struct error *error);
    /* One of Slurm's tasks, before it execs. */
    void (*task_begin)(struct step *step, struct process *process);
    /* Slurm has seen a task end; the step's cgroup will soon be gone. */
    void (*task_end)(struct step *step);
    /* After the final part. */
    void (*step_end)(struct step *step);

    /* Each new process, the step's `remainder` too: the place for record_zero. */
    void (*process_begin)(struct step *step, struct process *process);
    /* The last use of a process: one that ended long ago, or any just before step_end. */
    void (*process_forget)(struct step *step, struct process *process);
    /* The last use of a rank, once no process is left in it. Its `time` is read afterwards. */
    void (*rank_forget)(struct step *step, struct rank *rank);

    /* A record that the layer's program gave to event_send, in order with forks and execs. */
    void (*event)(struct step *step, const struct event_header *event, size_t size);

    /* Brings all steps up to date: once for all that are due a part, then `tick` for each of them.
     * A step whose final part follows has `ending` set. */
    void (*collect)(void);
    /* The time since the last tick is from step->previous_tick_us to step->tick_us. */
    void (*tick)(struct step *step);
    /* Adds to a part what is not kept in step->profile. The core's rows are already there. */
    void (*fill)(struct step *step, struct profile *part, enum part_kind kind);
};

/* A pointer for the layer's own use in each step, rank and process, NULL at first. */
#define LAYER_STATE(owner, layer) ((owner)->layer_state[__builtin_ctz((layer)->layers)])

/* Runs an attached iterator program and appends all that it writes. */
int layer_run_iterator(struct bpf_link *link, struct buffer *out, struct error *error);
/* The same in fixed memory, for a program that writes records of one size, of up to 16 KiB. No
 * bpf_seq_write of such a program fails for lack of room. */
int layer_visit_records(struct bpf_link *link, size_t size, void (*visit)(const void *record),
                        struct error *error);
