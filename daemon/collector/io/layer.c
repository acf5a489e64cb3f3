/* The io layer: what each process does with files. It needs the syscall hooks. */
#include <stdlib.h>
#include <string.h>

#include "daemon/collector/io/files.h"
#include "daemon/collector/io/non_file_io.h"
#include "daemon/collector/syscall_hooks/hooks.h"
#include "lib/util/alloc.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

enum {
    MAX_MOUNT_TABLE_BYTES = 1 << 20
};

static int load(void *self, struct collector *collector, struct error *error)
{
    struct io_layer *io = self;
    struct buffer id = {0};
    int status = file_read("/proc/sys/kernel/random/boot_id", 64, &id, error);

    if (status == 0)
        memcpy(io->kernel_name, id.data, strnlen(id.data, sizeof io->kernel_name - 1));
    buffer_free(&id);
    io->settings = collector->config->files;
    return status;
}

/* A busy node's collector may never restart, yet a path that the site newly hides must be hidden
 * from the next step on. If the file no longer loads, the last good settings stay. */
static void reload_settings(struct io_layer *io, const char *config_path)
{
    struct config config;
    struct error error;

    if (config_load(&config, config_path, &error) == 0)
        io->settings = config.files;
    else
        log_line("the earlier [files] settings stay in force: %s", error.text);
}

static int step_begin(void *self, struct step *step, struct error *error)
{
    struct io_layer *io = self;
    struct step_io *state = LAYER_STATE(step, LAYER_IO) = xcalloc(1, sizeof *state);

    (void)error;
    hooks_of(step->collector)->on_alarm = files_sweep_if_due;
    reload_settings(io, step->collector->config_path);
    state->settings = io->settings;
    state->totals = file_totals_create(&state->settings, io->kernel_name);
    step->profile->totals.calls.async_requests = 0;
    return 0;
}

static void collect(void *self, struct collector *collector)
{
    (void)self;
    files_sweep(collector);
    non_file_io_collect(collector);
}

/* The last collection frees the step's entries in the kernel. */
static void step_end(void *self, struct step *step)
{
    struct step_io *state = step_io(step);

    files_forget_step(state);
    non_file_io_forget_step(state);
    file_totals_destroy(state->totals);
    free(state);
    collect(self, step->collector);
}

/* Calls that are given paths are put on a mount by this table, and by the mounts met since. */
static void task_begin(void *self, struct step *step, struct process *process)
{
    struct file_totals *totals = step_io(step)->totals;
    struct buffer table = {0};
    struct error error;

    (void)self;
    if (totals->mounts.count > 0)
        return;

    char *path = xasprintf("/proc/%lld/mountinfo", (long long)process->pid);
    if (file_read(path, MAX_MOUNT_TABLE_BYTES, &table, &error) == 0)
        mounts_read_table(&totals->mounts, table.data);
    free(path);
    buffer_free(&table);
}

static void process_begin(void *self, struct step *step, struct process *process)
{
    (void)self, (void)step;
    LAYER_STATE(process, LAYER_IO) = xcalloc(1, sizeof(struct process_io));
    record_zero(io_counters_columns, &process->counters.io);
}

static void process_forget(void *self, struct step *step, struct process *process)
{
    (void)self;
    if (!step->ending)
        files_sweep_for(step->collector, process);
    free(process_io(process));
}

static void event(void *self, struct step *step, const struct event_header *header, size_t size)
{
    (void)self;
    if (header->type == IO_EVENT_SERVES_FUSE)
        files_note_fuse_server(step, step_process(step, header->process));
    else
        files_handle_event(step, (const struct path_event *)header, size);
}

static void fill(void *self, struct step *step, struct profile *part, enum part_kind kind)
{
    (void)self;
    if (file_totals_have_mapped_data(step_io(step)->totals))
        profile_note_uncounted(part, "mapped");
    if (kind != PART_PULSE)
        file_totals_fill(step_io(step)->totals, step->request.node, part);
}

const struct layer_ops io_layer = {
    .size = sizeof(struct io_layer),
    .needs_layer = LAYER_SYSCALL_HOOKS,
    .load = load,
    .step_begin = step_begin,
    .task_begin = task_begin,
    .step_end = step_end,
    .process_begin = process_begin,
    .process_forget = process_forget,
    .event = event,
    .collect = collect,
    .fill = fill,
};
