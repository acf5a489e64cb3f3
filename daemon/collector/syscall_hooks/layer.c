/* The pair of hooks on every system call, as an internal layer that the io and syscalls layers
 * need.
 *
 *   hooks, syscall_specs the BPF object, and what it is told about each call
 *   governor, pacing     when the hooks are attached */
#include "daemon/collector/io/files.h"
#include "daemon/collector/syscall_hooks/hooks.h"
#include "daemon/collector/syscall_hooks/pacing.h"

static int load(void *self, struct collector *collector, struct error *error)
{
    (void)self;
    if (hooks_load(collector->loader, error))
        return -1;
    return pacing_start(collector, files_sweep_if_due, error);
}

static void unload(void *self)
{
    (void)self;
    pacing_stop();
    hooks_unload();
}

static int step_begin(void *self, struct step *step, struct error *error)
{
    (void)self;
    return pacing_add_step(step, error);
}

static void step_end(void *self, struct step *step)
{
    (void)self;
    pacing_remove_step(step);
    pacing_catch_up();
}

static void collect(void *self, struct collector *collector)
{
    (void)self, (void)collector;
    pacing_catch_up();
}

static void fill(void *self, struct step *step, struct profile *part, enum part_kind kind)
{
    (void)self, (void)kind;
    pacing_describe(step, part);
}

const struct layer_ops syscall_hooks_layer = {
    .needs_members = true,
    .load = load,
    .unload = unload,
    .step_begin = step_begin,
    .step_end = step_end,
    .collect = collect,
    .fill = fill,
};
