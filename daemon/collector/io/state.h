/* What the io layer keeps for each step. */
#pragma once

#include "daemon/collector/io/file_totals.h"
#include "daemon/collector/layer.h"

struct step_io {
    struct files_config settings;
    struct catalog *catalog;
    struct use_reading *uses;
    struct tally_reading *tallies;
    struct path_change *path_changes;
};

/* And for each process. */
struct process_io {
    int64_t named_uses;
    int64_t loaded_us; /* when it last opened a piece of software; 0 before that */
    bool serves_fuse;
};

static inline struct process_io *process_io(const struct process *process)
{
    return LAYER_STATE(process, LAYER_IO);
}

/* NULL for a step that is NULL or does not have the layer. */
static inline struct step_io *step_io(const struct step *step)
{
    return step ? LAYER_STATE(step, LAYER_IO) : NULL;
}

/* Frees a uthash table whose entries own nothing. */
#define HASH_FREE_ALL(head)                  \
    do {                                     \
        typeof(head) entry_ = (head), next_; \
        HASH_CLEAR(hh, head);                \
        for (; entry_; entry_ = next_) {     \
            next_ = entry_->hh.next;         \
            free(entry_);                    \
        }                                    \
    } while (0)
