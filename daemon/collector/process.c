#include "daemon/collector/process.h"

#include <sys/param.h>
#include <unistd.h>

#include "daemon/collector/ending.h"
#include "daemon/collector/ktime.h"
#include "daemon/collector/layers.h"
#include "daemon/collector/rank.h"
#include "daemon/collector/rows.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"

/* Figures for a process can arrive after its exit, so this many of the newest ended ones are kept.
 */
enum {
    ENDED_PROCESSES_KEPT = 256
};

static size_t max_running(const struct step *step)
{
    return step->collector->config->collector.max_processes;
}

static void count_running(struct step *step, int change)
{
    step->running_processes += change;
    step->shared->full = step->running_processes >= max_running(step);
}

static struct process *new_process(const struct step *step, uint64_t id, int64_t pid)
{
    struct process *process = xcalloc(1, sizeof *process);
    struct usage_counters *usage = &process->counters.usage;

    process->id = id;
    process->pid = pid;
    process->parent_pid = process->end_us = NONE;
    process->start_us = clock_wall_us();
    record_init(counters_columns, &process->counters);
    record_init(time_split_columns, &process->time);
    record_init(sleep_causes_columns, &process->asleep);
    if (step->tracked)
        record_zero(usage_counters_columns, usage);
    if (!step->collector->kernel_counts_bytes)
        usage->read_bytes = usage->write_bytes = NONE;
    return process;
}

static struct process *add_to_step(struct step *step, struct process *process)
{
    if (process->id) {
        HASH_ADD(hh, step->processes, id, sizeof process->id, process);
        count_running(step, 1);
    }
    LAYERS_CALL(process_begin, step, process);
    return process;
}

struct process *process_create(struct step *step, uint64_t id, int64_t pid)
{
    struct process *process = new_process(step, id, pid);

    process->awaits_exec = true;
    return add_to_step(step, process);
}

static int64_t pid_or_none(uint32_t pid)
{
    return pid ? pid : NONE;
}

static void handle_fork(struct step *step, const struct fork_event *event)
{
    const struct process *parent = step_process(step, event->parent);
    struct process *child = new_process(step, event->header.process, pid_or_none(event->pid));

    child->parent_id = event->parent;
    child->parent_pid = pid_or_none(event->parent_pid);
    child->start_us = wall_us_of_ktime(event->time_ns);
    child->lineage = parent->lineage;
    memcpy(child->comm, parent->comm, sizeof child->comm);
    child->seen_in_scan = step->collector->scan_count;
    rank_join(step, child, parent->rank);
    add_to_step(step, child);
}

static void set_comm(struct process *process, const char comm[COMM_BYTES])
{
    memcpy(process->comm, comm, COMM_BYTES - 1);
}

static void handle_exec(struct step *step, const struct exec_event *event)
{
    struct process *process = step_find_process(step, event->header.process);

    if (!process)
        return;
    set_comm(process, event->comm);
    /* Until now a task has only waited in slurmstepd, for the others to be forked. */
    if (process->awaits_exec)
        process->start_us = wall_us_of_ktime(event->time_ns);
    process->awaits_exec = false;
    if (!known(process->parent_pid))
        process->parent_pid = pid_or_none(event->parent_pid);
    if (event->foreign)
        step_blind_spot(step, "A program ran with other credentials than the job's (setuid): "
                              "only its CPU time and memory are counted.");
    else
        rank_assign(step, process, event->variables);
    process->exec_us = wall_us_of_ktime(event->time_ns);
}

static void end_process(struct step *step, struct process *process, int64_t time_us)
{
    if (known(process->end_us) || process == step->remainder)
        return;
    process->end_us = MAX(time_us, process->start_us);
    process->end_order = ++step->ended_processes;
    count_running(step, -1);
}

/* The kernel knows a thread's run time exactly, but user and system time only from timer ticks. As
 * getrusage does, split the run time in the ratio of the ticks, without letting either part fall.
 */
static void split_cpu_time(const uint64_t figures[USAGE_FIGURES], struct usage_counters *usage)
{
    int64_t run_us = figures[USAGE_RUN_NS] / 1000;
    wide_sum ticks = (wide_sum)figures[USAGE_USER_TICKS_NS] + figures[USAGE_SYSTEM_TICKS_NS];
    int64_t system_us = ticks ? (wide_sum)run_us * figures[USAGE_SYSTEM_TICKS_NS] / ticks : 0;

    usage->cpu_system_us = MIN(MAX(system_us, usage->cpu_system_us), run_us - usage->cpu_user_us);
    usage->cpu_user_us = run_us - usage->cpu_system_us;
}

static void add_usage(const struct step *step, struct process *process,
                      const struct usage_event *event)
{
    struct usage_counters *usage = &process->counters.usage;

    for (int i = 0; i < USAGE_FIGURES; i++)
        process->usage[i] += event->increase[i];
    split_cpu_time(process->usage, usage);
    usage->process_count = process->usage[USAGE_PROCESSES];
    usage->major_faults = process->usage[USAGE_MAJOR_FAULTS];
    if (step->collector->kernel_counts_bytes) {
        usage->read_bytes = process->usage[USAGE_READ_BYTES];
        usage->write_bytes = process->usage[USAGE_WRITE_BYTES];
    }
    if (event->peak_rss_pages)
        usage->max_rss_bytes =
            value_max(usage->max_rss_bytes, event->peak_rss_pages * getpagesize());
}

struct process *process_add_usage(struct step *step, const struct usage_event *event)
{
    struct process *process = step_process(step, event->header.process);

    add_usage(step, process, event);
    if (event->comm[0] && process != step->remainder)
        set_comm(process, event->comm);
    if (event->end_ns) {
        ending_note_process(step, process, event);
        end_process(step, process, wall_us_of_ktime(event->end_ns));
    }
    return process;
}

void process_handle_event(struct step *step, const struct event_header *event)
{
    if (event->type == PROCESS_FORK)
        handle_fork(step, (const struct fork_event *)event);
    else if (event->type == PROCESS_EXEC)
        handle_exec(step, (const struct exec_event *)event);
    else
        process_add_usage(step, (const struct usage_event *)event);
}

void processes_end_unseen(struct step *step)
{
    /* A task outside our PID namespace is in no scan. */
    for (struct process *process = step->processes; process; process = process->hh.next)
        if (process->seen_in_scan != step->collector->scan_count && known(process->pid))
            end_process(step, process, clock_wall_us());
}

void processes_take_spill(struct step *step)
{
    struct usage_event spill = {.peak_rss_pages = step->shared->spilled_rss_pages};

    for (int i = 0; i < USAGE_FIGURES; i++)
        spill.increase[i] = __atomic_exchange_n(&step->shared->spilled[i], 0, __ATOMIC_RELAXED);
    add_usage(step, step->remainder, &spill);
}

static void free_process(struct step *step, struct process *process)
{
    rank_join(step, process, NULL);
    if (process != step->remainder)
        HASH_DEL(step->processes, process);
    record_clear(counters_columns, &process->counters);
    free(process);
}

static void retire(struct step *step, struct process *process)
{
    struct table *rows = &step->profile->processes;

    LAYERS_CALL(process_forget, step, process);
    record_merge(counters_columns, &step->profile->totals.counters, &process->counters);
    rows_add_process(step->profile, step, process);
    if (table_count(rows) > 2 * rows->spec->part_limit)
        table_trim(rows, rows->spec->part_limit);
    if (process->rank)
        rank_keep_figures(step, process);
    free_process(step, process);
}

static void retire_oldest(struct step *step)
{
    size_t ended_in_memory = HASH_COUNT(step->processes) - step->running_processes;
    bool too_many = ended_in_memory > max_running(step);
    struct process *process, *next;

    if (ended_in_memory <= 2 * ENDED_PROCESSES_KEPT)
        return;
    HASH_ITER (hh, step->processes, process, next) {
        if (!known(process->end_us) ||
            process->end_order + ENDED_PROCESSES_KEPT > step->ended_processes)
            continue;
        /* A child may still use a connection that this process opened, and its traffic counts
         * here. Keep such processes, unless there are too many of them. */
        if (process->counters.net.open_connections > 0) {
            if (!too_many)
                continue;
            process->counters.net.open_connections = 0;
        }
        retire(step, process);
    }
}

void processes_retire(struct collector *collector)
{
    for (struct step *step = collector->steps; step; step = step->next)
        retire_oldest(step);
}

void processes_clear(struct step *step)
{
    while (step->processes) {
        LAYERS_CALL(process_forget, step, step->processes);
        free_process(step, step->processes);
    }
    LAYERS_CALL(process_forget, step, step->remainder);
    free_process(step, step->remainder);
    step->remainder = NULL;
}
