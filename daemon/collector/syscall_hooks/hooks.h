/* The BPF object that the io and syscalls layers share: loading it, measuring what its hooks cost,
 * and reading its maps. */
#pragma once

#include "bpf/io/io.h"
#include "daemon/collector/budget/governor.h"
#include "daemon/collector/syscall_hooks/policy.h"

/* The layer's instance. */
struct syscall_hooks {
    /* The io layer sets it, since the hooks also raise an alarm when many uses are done. */
    void (*on_alarm)(struct collector *collector);

    /* Its own. */
    struct collector *collector;
    struct io_bpf *bpf;
    struct governor *governor;
    struct syscall_policy policy;
    struct cpu_reading {
        uint64_t file_bytes;
        uint32_t leader;
    } last_read[METERED_CPUS];
    double bare_ns;   /* what the simplest call takes without the hooks */
    double traced_ns; /* what they add to a call of a traced thread */
};

static inline struct syscall_hooks *hooks_of(const struct collector *collector)
{
    return LAYER_STATE(collector, LAYER_SYSCALL_HOOKS);
}

/* The caller destroys `bpf`, after a failure too. */
int hooks_load(struct syscall_hooks *hooks, struct error *error);
/* Tells the hooks what to charge for a call, and leaves them attached. */
int hooks_calibrate(struct syscall_hooks *hooks, struct error *error);

/* Shows `visit` each living thread that has made calls since the last time. */
int hooks_visit_threads(struct collector *collector, record_visitor visit, struct error *error);
/* How many runs of the hooks the kernel has skipped because one was under way on that CPU. */
int64_t hooks_missed_runs(const struct syscall_hooks *hooks);
/* Uses that threads have finished with, since loading. */
uint64_t hooks_finished_uses(const struct collector *collector);

enum hook_map {
    MAP_CALLS,
    MAP_USES,
    MAP_NON_FILE_IO,
    MAP_QUICK_ROWS, /* an array: keep every entry */
};

enum {
    KEEP_ENTRY = -1
};

/* Shows `visit` each entry. It returns KEEP_ENTRY or, to delete the entry, the ID of the step whose
 * quota it counts against. Only an entry that no thread will write again may be deleted. */
int hooks_sweep(struct collector *collector, enum hook_map map,
                int64_t (*visit)(struct collector *collector, const void *key, const void *value),
                struct error *error);

/* Frees a uthash table whose entries own nothing, such as the last readings of a map. */
#define HASH_FREE_ALL(head)                  \
    do {                                     \
        typeof(head) entry_ = (head), next_; \
        HASH_CLEAR(hh, head);                \
        for (; entry_; entry_ = next_) {     \
            next_ = entry_->hh.next;         \
            free(entry_);                    \
        }                                    \
    } while (0)
