/* What the io layer keeps for the node, for each step and for each process. */
#pragma once

#include "daemon/collector/io/file_totals.h"
#include "daemon/collector/layer.h"

struct io_layer {
    struct files_config settings;
    char kernel_name[sizeof "01234567-89ab"]; /* the start of the boot ID */
    uint64_t finished_uses;                   /* when the last sweep began */
    bool has_postponed; /* it left a use for the next, as the ring had yet to give its fork or name
                         */
    size_t pending_path_changes; /* of all steps */
};

struct step_io {
    struct files_config settings;
    struct file_totals *totals;
    struct use_reading *uses;
    struct non_file_reading *non_file_io;
    struct path_change *path_changes;
};

struct process_io {
    int64_t named_uses;
    int64_t loaded_us; /* when it last opened a piece of software; 0 before that */
    bool serves_fuse;
};

static inline struct io_layer *io_layer_of(const struct collector *collector)
{
    return LAYER_STATE(collector, LAYER_IO);
}

static inline struct process_io *process_io(const struct process *process)
{
    return LAYER_STATE(process, LAYER_IO);
}

/* NULL for a step that is NULL or does not have the layer. */
static inline struct step_io *step_io(const struct step *step)
{
    return step ? LAYER_STATE(step, LAYER_IO) : NULL;
}
