/* The io and syscalls layers, which share one pair of hooks on every system call.
 *
 *   hooks, shapes        the BPF object, and what it is told about each call
 *   governor, pacing     when the hooks are attached
 *   calls, tallies       statistics of calls; copies between processes
 *   startup              how long each process loads its software
 *   files -> catalog     uses of files and calls on paths, summed by file, directory and mount */
#include <stdlib.h>
#include <string.h>

#include "daemon/collector/io/calls.h"
#include "daemon/collector/io/files.h"
#include "daemon/collector/io/hooks.h"
#include "daemon/collector/io/tallies.h"
#include "lib/util/alloc.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

enum {
    MAX_MOUNT_TABLE_BYTES = 1 << 20
};

static const char *config_path;
static struct files_config settings;
static char kernel_name[sizeof "01234567-89ab"];

static int name_kernel(struct error *error)
{
    struct buffer id = {0};
    int status = file_read("/proc/sys/kernel/random/boot_id", 64, &id, error);

    if (status == 0)
        memcpy(kernel_name, id.data, strnlen(id.data, sizeof kernel_name - 1));
    buffer_free(&id);
    return status;
}

static int load(const struct layer_context *context, struct error *error)
{
    if (name_kernel(error) || hooks_load(context->loader, error))
        return -1;
    config_path = context->config_path;
    settings = context->config->files;
    if (pacing_start(context, files_sweep_if_due, error) == 0)
        return 0;
    hooks_unload();
    return -1;
}

static void unload(void)
{
    pacing_stop();
    hooks_unload();
}

/* A busy node's collector never starts again, yet a path that the site hides must go unnamed from
 * the next step on. A file that no longer loads leaves the last good settings. */
static struct files_config current_settings(void)
{
    static struct config config;
    struct error error;

    if (config_load(&config, config_path, &error) == 0)
        settings = config.files;
    else
        log_line("the earlier [files] settings stay in force: %s", error.text);
    return settings;
}

static int step_begin(struct step *step, struct error *error)
{
    struct step_io *state = LAYER_STATE(step, &io_layer) = xcalloc(1, sizeof *state);
    struct syscall_totals *totals = &step->profile->totals.calls;

    if (pacing_add_step(step, error)) {
        LAYER_STATE(step, &io_layer) = NULL;
        free(state);
        return -1;
    }
    if (step->layers & LAYER_IO) {
        state->settings = current_settings();
        state->catalog = catalog_create(&state->settings, kernel_name);
        totals->async_requests = 0;
    }
    if (step->layers & LAYER_SYSCALLS) {
        totals->mapped_bytes = 0;
        totals->syscall_latency_ns = totals->syscall_gap_ns = HISTOGRAM_EMPTY;
    }
    return 0;
}

static void collect(void)
{
    pacing_catch_up();
    files_sweep();
    calls_collect();
    tallies_collect();
}

/* The last collection frees the step's entries in the kernel. */
static void step_end(struct step *step)
{
    struct step_io *state = step_io(step);

    pacing_remove_step(step);
    files_forget_step(state);
    calls_forget_step(state);
    tallies_forget_step(state);
    catalog_destroy(state->catalog);
    free(state);
    LAYER_STATE(step, &io_layer) = NULL;
    collect();
}

/* Calls that are given paths are put on a mount by this table, and by the mounts met since. */
static void task_begin(struct step *step, struct process *process)
{
    struct catalog *catalog = step_io(step)->catalog;
    struct buffer table = {0};
    struct error error;

    if (!catalog || catalog->mounts.count > 0)
        return;

    char *path = xasprintf("/proc/%lld/mountinfo", (long long)process->pid);
    if (file_read(path, MAX_MOUNT_TABLE_BYTES, &table, &error) == 0)
        mounts_read_table(&catalog->mounts, table.data);
    free(path);
    buffer_free(&table);
}

static void process_begin(struct step *step, struct process *process)
{
    LAYER_STATE(process, &io_layer) = xcalloc(1, sizeof(struct process_io));
    if (step->layers & LAYER_IO)
        record_zero(io_counters_columns, &process->counters.io);
    if (step->layers & LAYER_SYSCALLS)
        record_zero(syscall_counters_columns, &process->counters.calls);
}

static void process_forget(struct step *step, struct process *process)
{
    if (!step->ending)
        files_sweep_for(process);
    free(process_io(process));
}

static void event(struct step *step, const struct event_header *header, size_t size)
{
    if (header->type == IO_EVENT_THREAD_CALLS)
        calls_add_thread(header);
    else if (header->type == IO_EVENT_SERVES_FUSE)
        files_note_fuse_server(step, step_process(step, header->process));
    else
        files_handle_event(step, (const struct path_event *)header, size);
}

static void fill(struct step *step, struct profile *part, enum part_kind kind)
{
    pacing_describe(step, part);
    if (!step_io(step)->catalog)
        return;
    if (catalog_has_mapped_data(step_io(step)->catalog))
        profile_note_uncounted(part, "mapped");
    if (kind != PART_PULSE)
        catalog_fill(step_io(step)->catalog, step->request.node, part);
}

const struct collector_layer io_layer = {
    .layers = LAYER_IO | LAYER_SYSCALLS,
    .needs_members = true,
    .load = load,
    .unload = unload,
    .step_begin = step_begin,
    .task_begin = task_begin,
    .step_end = step_end,
    .process_begin = process_begin,
    .process_forget = process_forget,
    .event = event,
    .collect = collect,
    .tick = calls_plot,
    .fill = fill,
};
