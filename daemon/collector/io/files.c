#include "daemon/collector/io/files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

#include "daemon/collector/io/figures.h"
#include "daemon/collector/io/paths.h"
#include "daemon/collector/io/startup.h"
#include "daemon/collector/syscall_hooks/hooks.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

/* A use in the kernel's map, as last read. */
struct use_reading {
    uint64_t serial;
    struct io_target target;
    struct use_figures *figures; /* NULL until it has been read */
    uint64_t read_until_ns;
    UT_hash_handle hh;
};

/* A rename or an unlink waits for the next sweep, which may be the first to list its file. */
struct path_change {
    struct io_target target;
    char *renamed_to;
    int64_t time_us;
    struct path_change *prev, *next;
};

static void add_to_rank_series(struct step *step, const struct file_activity *activity,
                               const char *metric, int64_t bytes)
{
    if (activity->rank && bytes > 0)
        series_spread(profile_rank_series(step->profile, activity->rank->launch,
                                          activity->rank->number, metric),
                      activity->from_us, activity->to_us, bytes);
}

static void add_activity(struct step *step, struct process *process, const struct io_target *target,
                         struct file_activity *activity)
{
    struct io_counters amounts = figures_sum_up(activity->figures);

    activity->process = process->id;
    activity->rank = process->rank ? &process->rank->key : NULL;
    file_totals_add(step_io(step)->totals, target, activity);
    record_merge(io_counters_columns, &process->counters.io, &amounts);
    add_to_rank_series(step, activity, "file_read_bytes", amounts.file_read_bytes);
    add_to_rank_series(step, activity, "file_write_bytes", amounts.file_write_bytes);
    table_bound(&step->profile->series);
}

static struct use_reading *add_reading(struct step_io *state, uint64_t serial,
                                       struct io_target target)
{
    struct use_reading *reading = xcalloc(1, sizeof *reading);

    reading->serial = serial;
    reading->target = target;
    HASH_ADD(hh, state->uses, serial, sizeof serial, reading);
    return reading;
}

static void drop_reading(struct step_io *state, struct use_reading *reading)
{
    HASH_DEL(state->uses, reading);
    free(reading->target.path);
    free(reading->figures);
    free(reading);
}

static void handle_name(struct step *step, const struct path_event *event, char *path,
                        size_t mount_length)
{
    struct file_totals *totals = step_io(step)->totals;
    struct mount *mount = mounts_note(&totals->mounts, path, event->paths[0].cut ? 0 : mount_length,
                                      event->name.fs_type, event->name.mount_id, event->device);

    if (!event->name.serial) {
        free(path);
        return;
    }

    struct process *process = step_process(step, event->header.process);
    struct io_target target = file_totals_target(
        totals, S_ISDIR(event->mode) ? TARGET_DIRECTORY : TARGET_FILE, path, mount);
    process_io(process)->named_uses++;
    startup_note_open(process, &target, wall_us_of_ktime(event->name.time_ns));
    add_reading(step_io(step), event->name.serial, target);
}

void files_note_fuse_server(struct step *step, struct process *process)
{
    process_io(process)->serves_fuse = process != step->remainder;
    step_blind_spot(step, "A FUSE file system was served from within the job: its files count as "
                          "its clients used them, and its own use of storage is left out.");
}

/* A FUSE server does again, on other storage, what its clients did. It may also have threads that
 * are clients themselves. */
static bool is_on_behalf_of_others(const struct process *process, const struct io_target *target,
                                   bool by_serving_thread)
{
    return process_io(process)->serves_fuse &&
           (by_serving_thread || !text_equal(target->mount->type, "fuse"));
}

static void add_path_change(struct step *step, const struct io_target *target, char *renamed_to,
                            int64_t time_us)
{
    struct step_io *state = step_io(step);
    struct path_change *path_change = xcalloc(1, sizeof *path_change);

    *path_change = (struct path_change){.target = *target, .time_us = time_us};
    path_change->target.path = xstrdup(target->path);
    if (renamed_to)
        path_change->renamed_to = path_hide(renamed_to, state->totals->mounts.config->hide);
    DL_APPEND(state->path_changes, path_change);
    io_layer_of(step->collector)->pending_path_changes++;
}

static void apply_path_changes(struct step_io *state)
{
    struct path_change *path_change, *next;

    DL_FOREACH_SAFE (state->path_changes, path_change, next) {
        file_totals_note_path_change(state->totals, &path_change->target, path_change->renamed_to,
                                     path_change->time_us);
        free(path_change->target.path);
        free(path_change->renamed_to);
        free(path_change);
    }
    state->path_changes = NULL;
}

static enum target_kind kind_of_target(const struct path_event *event)
{
    if (event->call.error)
        return TARGET_MISSING;
    if (S_ISREG(event->mode) || S_ISBLK(event->mode))
        return TARGET_FILE;
    return S_ISDIR(event->mode) ? TARGET_DIRECTORY : TARGET_ENTRY;
}

static void handle_path_call(struct step *step, const struct path_event *event, size_t size,
                             char *path)
{
    struct process *process = step_process(step, event->header.process);
    struct step_io *state = step_io(step);
    struct io_target target =
        file_totals_target(state->totals, kind_of_target(event), path,
                           mounts_by_path(&state->totals->mounts, path, event->device));
    enum call_kind kind = event->call.kind;
    int error = (int)event->call.error;
    int64_t time_us = wall_us_of_ktime(event->call.time_ns);
    struct use_figures figures = {
        .errors = error != 0,
        .stats = !error && kind == CALL_STAT,
        .others = !error && kind != CALL_STAT,
        .metadata_ns = event->call.latency_ns,
    };
    size_t unused;

    if (is_on_behalf_of_others(process, &target, false)) {
        free(target.path);
        return;
    }
    add_activity(step, process, &target,
                 &(struct file_activity){&figures, time_us, time_us + 1, .opened_us = NONE,
                                         .size_bytes = NONE});
    if (error && (kind == CALL_OPEN || kind == CALL_STAT))
        file_totals_add_failed_lookup(state->totals, target.path, error,
                                      (int64_t)event->call.latency_ns);
    else if (!error && kind == CALL_UNLINK)
        add_path_change(step, &target, NULL, time_us);
    else if (!error && kind == CALL_RENAME)
        add_path_change(step, &target, path_of_event(event, size, 1, &unused), time_us);
    free(target.path);
}

void files_handle_event(struct step *step, const struct path_event *event, size_t size)
{
    size_t mount_length;
    char *path = path_of_event(event, size, 0, &mount_length);

    if (!path)
        return;
    if (event->header.type == IO_EVENT_NAME)
        handle_name(step, event, path, mount_length);
    else
        handle_path_call(step, event, size, path);
    files_sweep_if_due(step->collector);
}

/* NULL while a named use's name is still in the ring. */
static struct use_reading *reading_of(struct step_io *state, const struct file_use_entry *use)
{
    struct use_reading *reading;

    HASH_FIND(hh, state->uses, &use->serial, sizeof use->serial, reading);
    if (reading || !use->spilled)
        return reading;
    return add_reading(
        state, use->serial,
        (struct io_target){.kind = TARGET_NAMELESS,
                           .mount = mounts_by_id(&state->totals->mounts, use->mount_id)});
}

static void read_use(struct step *step, struct process *process, struct use_reading *reading,
                     const struct file_use_entry *use)
{
    struct use_figures increase = use->figures;
    int64_t from_us = wall_us_of_ktime(reading->figures ? reading->read_until_ns : use->first_ns);
    struct file_activity activity = {
        .figures = &increase,
        .from_us = from_us,
        .to_us = value_max(wall_us_of_ktime(use->last_ns), from_us + 1),
        .opened_us = wall_us_of_ktime(use->first_ns),
        .size_bytes = (int64_t)use->size,
        .mapping = use->mapping,
        .span = use->state == USE_DONE ? &use->span : NULL,
    };

    if (!reading->figures)
        reading->figures = xcalloc(1, sizeof *reading->figures);
    reading->read_until_ns = ktime_now_ns();
    if (memcmp(&increase, reading->figures, sizeof increase) == 0 && !activity.span)
        return;
    figures_take_use(&increase, reading->figures);
    add_activity(step, process, &reading->target, &activity);
    if (use->deleted && reading->target.kind == TARGET_FILE)
        file_totals_note_path_change(step_io(step)->totals, &reading->target, NULL, activity.to_us);
}

/* A sweep may run in the middle of a drain, so it cannot drain the ring to find a new process. It
 * leaves such a use for the next sweep. */
static bool may_await_fork(const struct step *step, const struct file_use_entry *use)
{
    return !step_find_process(step, use->process) &&
           use->first_ns >= step->collector->ring.drained_until_ns;
}

static int64_t visit_use(struct collector *collector, const void *key, const void *value)
{
    const struct file_use_entry *use = value;
    struct step *step = step_find(collector, use->step);
    struct step_io *state = step_io(step);

    (void)key;
    if (!use->serial || use->state == USE_MOVED)
        return KEEP_ENTRY;
    if (!state)
        return use->step;
    if (may_await_fork(step, use)) {
        io_layer_of(collector)->has_postponed = true;
        return KEEP_ENTRY;
    }

    struct process *process = step_process(step, use->process);
    struct use_reading *reading = reading_of(state, use);
    if (!reading) {
        io_layer_of(collector)->has_postponed = true;
        return KEEP_ENTRY;
    }
    if (!is_on_behalf_of_others(process, &reading->target, use->by_fuse_server))
        read_use(step, process, reading, use);
    if (use->state != USE_DONE)
        return KEEP_ENTRY;
    process_io(process)->named_uses -= !use->spilled;
    drop_reading(state, reading);
    return use->step;
}

void files_sweep(struct collector *collector)
{
    struct io_layer *io = io_layer_of(collector);
    struct error error;

    io->finished_uses = hooks_finished_uses(collector);
    io->has_postponed = false;

    int status = hooks_sweep(collector, MAP_USES, visit_use, &error);
    STEPS_FOR_EACH (step, collector, LAYER_IO) {
        if (status)
            step_blind_spot(step, "Figures for files are incomplete: %s.", error.text);
        apply_path_changes(step_io(step));
    }
    io->pending_path_changes = 0;
}

void files_sweep_if_due(struct collector *collector)
{
    struct io_layer *io = io_layer_of(collector);

    if (hooks_finished_uses(collector) / SWEEP_BATCH != io->finished_uses / SWEEP_BATCH ||
        io->pending_path_changes >= SWEEP_BATCH)
        files_sweep(collector);
}

void files_sweep_for(struct collector *collector, const struct process *process)
{
    if (process_io(process)->named_uses > 0 &&
        (io_layer_of(collector)->has_postponed ||
         hooks_finished_uses(collector) != io_layer_of(collector)->finished_uses))
        files_sweep(collector);
}

void files_forget_step(struct step_io *state)
{
    apply_path_changes(state);
    while (state->uses)
        drop_reading(state, state->uses);
}
