/* What the io layer keeps for each step. */
#pragma once

#include "daemon/collector/io/catalog.h"
#include "daemon/collector/io/pacing.h"
#include "daemon/collector/layer.h"

extern const struct collector_layer io_layer;

struct step_io {
    struct coverage coverage;

    /* With the syscalls layer. */
    struct call_reading *calls;
    struct call_sums {
        int64_t count, latency_ns, gap_ns;
    } unplotted; /* not yet in the series */

    /* With the io layer. */
    struct files_config settings;
    struct catalog *catalog;
    struct use_reading *uses;
    struct tally_reading *tallies;
    struct fate *fates;
};

/* And for each process. */
struct process_io {
    int64_t named_uses;
    int64_t loaded_us; /* when it last opened a piece of software; 0 before that */
    bool serves_fuse;
};

static inline struct process_io *process_io(const struct process *process)
{
    return LAYER_STATE(process, &io_layer);
}

/* NULL for a step that is NULL or has neither layer. */
static inline struct step_io *step_io(const struct step *step)
{
    return step ? LAYER_STATE(step, &io_layer) : NULL;
}

#define IO_STEPS_FOR_EACH(each)                                      \
    for (struct step *each = steps_first(); each; each = each->next) \
        if (step_io(each))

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
