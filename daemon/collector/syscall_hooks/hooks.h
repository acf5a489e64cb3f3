/* The BPF object of the io and syscalls layers: loading it, attaching its two costly programs, and
 * reading its maps. */
#pragma once

#include "bpf/io/io.h"
#include "daemon/collector/layer.h"
#include "daemon/collector/loader.h"

struct io_bpf;

struct hooks {
    struct io_bpf *bpf;
    int cpu_count;                  /* of those that have a meter */
    double bare_ns;                 /* what the simplest call takes without them */
    double traced_ns, bystander_ns; /* what the hooks add to a call, measured at load */
};

extern struct hooks hooks;

int hooks_load(const struct loader *loader, struct error *error);
void hooks_unload(void);

/* Each does nothing if the hooks are already so. */
int hooks_attach(struct error *error);
void hooks_detach(void);
bool hooks_are_attached(void);

volatile struct cpu_meter *hooks_meter(int cpu);
const struct bpf_map *hooks_alarms(void);

/* The hints are gathered between these two calls, while they are `wanted`. */
int hooks_start_hints(struct error *error);
void hooks_stop_hints(void);
volatile struct io_hints *hooks_hints(void);
/* Asked for by the file transfers that traced threads are in now; 0 if that cannot be found out. */
int64_t hooks_bytes_under_way(void);

/* Shows `visit` each living thread that has made calls since the last time. */
int hooks_visit_threads(struct collector *collector, record_visitor visit, struct error *error);
/* How many runs of the hooks the kernel has skipped because one was under way on that CPU. */
int64_t hooks_missed_runs(void);
/* Uses that threads have finished with, since loading. */
uint64_t hooks_finished_uses(void);

enum hook_map {
    MAP_CALLS,
    MAP_USES,
    MAP_TALLIES,
    MAP_QUICK_ROWS, /* an array: keep every entry */
};

enum {
    KEEP_ENTRY = -1
};

/* Shows `visit` each entry. It returns KEEP_ENTRY or, to delete it, the step that holds it;
 * only an entry that no thread will write again may go. */
int hooks_sweep(struct collector *collector, enum hook_map map,
                int64_t (*visit)(struct collector *collector, const void *key, const void *value),
                struct error *error);
