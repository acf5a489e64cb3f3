#include "daemon/collector/progress_meter.h"

#include <sys/param.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

enum {
    /* A shorter window is judged as if it were this long, and stays open unless it holds work. */
    MIN_WINDOW_US = 900000,
    /* A stalled job runs briefly as it is killed. Within these bounds, that is not progress. */
    DYING_US = 10 * US_PER_S,
    DYING_WORK_US_PER_RANK = US_PER_S,
    /* Now and then a sample of a rank that spins in MPI counts as computing. An idle step is
     * allowed this much of that (one sample at the slowest rate), refilled at this rate. */
    STRAY_WORK_US = 250000,
    STRAY_WORK_US_PER_S = 5000,
    /* Ranks that only pass messages are seen to work rarely: when a sample falls outside MPI, or
     * when the syscall hooks return for a moment. They count as stalled only after this long. */
    MESSAGING_TIMEOUT_US = 18 * US_PER_S,
    MESSAGING_WINDOWS = 2,
};

/* Ranks that compute for less than this share of their time are mostly waiting or moving data. */
#define LEAST_WORK_SHARE 0.05

/* A step's running totals at one moment. */
struct reading {
    int64_t time_us, suspended_us;
    int64_t cpu_us, bytes, copied_bytes, fabric_bytes, file_calls;
    struct time_split time;
};

/* A rank's time when the step last worked. */
struct rank_baseline {
    struct rank_key key;
    struct time_split time;
    UT_hash_handle hh;
};

struct progress_meter {
    int64_t interval_us;
    struct reading window_start;
    bool was_idle;           /* in the window before */
    int64_t worked_until_us; /* in the last window with work, by estimate; NONE if it cannot say */
    double stray_work_left_us;
    int messaging_windows; /* with work, in a row */
    struct job_progress progress;
    struct rank_baseline *baselines;
    struct time_split baseline_time;
    /* As they were after the last window without work. */
    struct job_progress when_idle;
    struct reading idle_reading;
};

/* Copies between ranks through the kernel are in no other count of bytes. */
static int64_t copied_bytes(const struct step *step)
{
    int64_t bytes = 0;

    TABLE_FOR_EACH (const struct link_row, link, &step->profile->links)
        if (link->row.other || text_equal(link->transport, "cma"))
            value_add(&bytes, link->bytes);
    return bytes;
}

static struct reading read_totals(const struct step *step, const struct profile *part)
{
    const struct counters *counters = &part->totals.counters;
    struct reading reading = {
        .time_us = step->tick_us,
        .suspended_us = part->job.suspended_us,
        .cpu_us = counters_cpu_us(counters),
        .copied_bytes = copied_bytes(step),
        .file_calls = counters->io.file_calls,
        .time = part->totals.time,
    };

    value_add(&reading.bytes, value_sum(counters->net.tcp_tx_bytes, counters->net.tcp_rx_bytes));
    value_add(&reading.bytes, value_sum(counters->usage.read_bytes, counters->usage.write_bytes));
    value_add(&reading.bytes,
              value_sum(counters->io.file_read_bytes, counters->io.file_write_bytes));
    TABLE_FOR_EACH (const struct device_row, device, &part->devices)
        if (device_is_fabric(device))
            value_add(&reading.fabric_bytes, value_sum(device->in_bytes, device->out_bytes));
    return reading;
}

static double growth(int64_t before, int64_t now)
{
    return (double)or_zero(or_zero(now) - or_zero(before));
}

static double work_between(const struct time_split *before, const struct time_split *now)
{
    return growth(before->compute_us, now->compute_us) + growth(before->kernel_us, now->kernel_us);
}

/* The wait that grew most: NULL for MPI, or else a word of `blocked_in`. */
static const char *main_wait(const struct time_split *before, const struct time_split *now,
                             double *most_us)
{
    const struct {
        const char *name;
        double us;
    } waits[] = {
        {NULL, growth(before->mpi_us, now->mpi_us)},
        {"file_io", growth(before->file_io_us, now->file_io_us)},
        {"network", growth(before->network_us, now->network_us)},
        {"sleep", growth(before->sleep_us, now->sleep_us)},
    };
    size_t most = 0;

    for (size_t i = 1; i < ARRAY_SIZE(waits); i++)
        if (waits[i].us > waits[most].us)
            most = i;
    *most_us = waits[most].us;
    return waits[most].name;
}

static bool window_has_work(const struct progress_meter *meter, const struct reading *now,
                            const struct step *step, const struct profile *part)
{
    const struct reading *before = &meter->window_start;
    double stray_us = meter->was_idle ? meter->stray_work_left_us : 0;
    double seconds = (double)MAX(now->time_us - before->time_us, MIN_WINDOW_US) / US_PER_S;
    double ranks = MAX(HASH_COUNT(step->ranks), 1);
    double cpu_us = growth(before->cpu_us, now->cpu_us) / seconds;
    struct work_rates rates = {
        .cpu_us = cpu_us + growth(before->time.cpu_wait_us, now->time.cpu_wait_us) / seconds,
        .mpi_us = growth(before->time.mpi_us, now->time.mpi_us) / seconds,
        .compute_us = (work_between(&before->time, &now->time) - stray_us) / seconds,
        .bytes =
            (growth(before->bytes, now->bytes) + growth(before->copied_bytes, now->copied_bytes)) /
            seconds,
        .file_calls = growth(before->file_calls, now->file_calls) / seconds,
    };

    /* A GPU may be at work while the CPUs rest. */
    if (part->job.gpus > 0 || now->time.gpu_wait_us > or_zero(before->time.gpu_wait_us))
        return true;
    /* The ranks may be waiting for another component of the job, which has its own profile. */
    if (known(part->job.het_job_id) && rates.mpi_us > 0)
        return true;
    /* Other threads are at work, while each rank's main thread spins in MPI. */
    if (cpu_us > (ranks + 0.5) * US_PER_S)
        return true;
    /* RDMA bypasses the kernel, and shows only in the counters of the node's ports. */
    if (rates.mpi_us > 0 && step->request.node_count > 1)
        rates.bytes += growth(before->fabric_bytes, now->fabric_bytes) / seconds;
    return progress_is_made(&rates, ranks);
}

static void clear_baselines(struct progress_meter *meter)
{
    struct rank_baseline *baseline = meter->baselines;

    HASH_CLEAR(hh, meter->baselines);
    for (struct rank_baseline *next; baseline; baseline = next) {
        next = baseline->hh.next;
        free(baseline);
    }
}

static const struct time_split *baseline_time(const struct progress_meter *meter,
                                              const struct rank *rank)
{
    static const struct time_split none = {0};
    struct rank_baseline *baseline;

    HASH_FIND(hh, meter->baselines, &rank->key, sizeof rank->key, baseline);
    return baseline ? &baseline->time : &none;
}

static void save_baselines(struct progress_meter *meter, const struct step *step,
                           const struct reading *now)
{
    clear_baselines(meter);
    for (const struct rank *rank = step->ranks; rank; rank = rank->hh.next) {
        struct rank_baseline *baseline = xcalloc(1, sizeof *baseline);

        baseline->key = rank->key;
        baseline->time = rank->time;
        HASH_ADD(hh, meter->baselines, key, sizeof baseline->key, baseline);
    }
    meter->baseline_time = now->time;
}

static void add_blocked(struct job_progress *progress, const char *wait, int64_t rank)
{
    struct job_progress one;

    record_init(job_progress_columns, &one);
    one.blocked_in = wait;
    one.blocked_rank = rank;
    one.ranks_blocked = known(rank) ? 1 : NONE;
    record_merge(job_progress_columns, progress, &one);
}

static void count_waits(struct progress_meter *meter, const struct step *step,
                        const struct reading *now)
{
    struct job_progress *progress = &meter->progress;
    const char *wait;
    double waited_us;

    progress_restart(progress, progress->last_us);
    for (const struct rank *rank = step->ranks; rank; rank = rank->hh.next) {
        wait = main_wait(baseline_time(meter, rank), &rank->time, &waited_us);
        if (waited_us > 0 && wait) {
            add_blocked(progress, wait, rank->key.number);
        } else if (waited_us > 0) {
            value_add(&progress->ranks_in_mpi, 1);
            progress->launch_size = value_max(progress->launch_size, rank->launch_size);
        }
    }
    wait = main_wait(&meter->baseline_time, &now->time, &waited_us);
    if (wait && !progress->blocked_in && !known(progress->ranks_in_mpi))
        add_blocked(progress, wait, NONE);
}

/* Estimates when work stopped, assuming that the busiest rank did all of its work at the start of
 * the window. */
static int64_t estimate_end_of_work(const struct progress_meter *meter, const struct step *step,
                                    const struct reading *now)
{
    int64_t from_us = meter->window_start.time_us;
    double share = 0;

    for (const struct rank *rank = step->ranks; rank; rank = rank->hh.next) {
        const struct time_split *before = baseline_time(meter, rank);
        double work_us = work_between(before, &rank->time), waited_us;

        main_wait(before, &rank->time, &waited_us);
        if (work_us > 0)
            share = fmax(share, work_us / (work_us + waited_us));
    }
    /* Work that is mostly waiting, as in moving data, could have been anywhere in the window. */
    return share > LEAST_WORK_SHARE ? from_us + (int64_t)(share * (double)(now->time_us - from_us))
                                    : NONE;
}

static void count_messaging(struct progress_meter *meter, const struct reading *now)
{
    const struct reading *before = &meter->window_start;

    if (growth(before->copied_bytes, now->copied_bytes) > 0)
        meter->messaging_windows = MESSAGING_WINDOWS;
    else if (work_between(&before->time, &now->time) >=
             LEAST_WORK_SHARE * growth(before->time.mpi_us, now->time.mpi_us))
        meter->messaging_windows = 0;
    else if (meter->messaging_windows < MESSAGING_WINDOWS)
        meter->messaging_windows++;
}

static bool is_too_soon_to_tell(const struct progress_meter *meter, const struct reading *now)
{
    return meter->messaging_windows == MESSAGING_WINDOWS &&
           now->time_us - meter->progress.last_us < MESSAGING_TIMEOUT_US;
}

static void note_work(struct progress_meter *meter, const struct step *step,
                      const struct reading *now)
{
    meter->worked_until_us = meter->was_idle ? NONE : estimate_end_of_work(meter, step, now);
    meter->was_idle = false;
    meter->stray_work_left_us = STRAY_WORK_US;
    count_messaging(meter, now);
    progress_restart(&meter->progress, now->time_us);
    save_baselines(meter, step, now);
}

/* Whether all that has happened since `when_idle` could be the end of a job that is killed. */
static bool may_be_dying(const struct progress_meter *meter, const struct step *step,
                         const struct reading *now)
{
    const struct reading *then = &meter->idle_reading;

    return then->time_us - meter->when_idle.last_us >= DYING_US &&
           now->time_us - then->time_us <= DYING_US + meter->interval_us &&
           work_between(&then->time, &now->time) <=
               (double)DYING_WORK_US_PER_RANK * MAX(HASH_COUNT(step->ranks), 1);
}

static void note_idleness(struct progress_meter *meter, const struct step *step,
                          const struct reading *now)
{
    struct job_progress *progress = &meter->progress;
    const struct reading *before = &meter->window_start;
    double earned_us = STRAY_WORK_US_PER_S * growth(before->time_us, now->time_us) / US_PER_S;

    meter->stray_work_left_us =
        fmin(meter->stray_work_left_us + earned_us - work_between(&before->time, &now->time),
             STRAY_WORK_US);
    meter->stray_work_left_us = fmax(meter->stray_work_left_us, 0);
    /* Use the estimate only after 1.5 intervals, or it alone could turn a pause into a stall. */
    if (now->time_us - progress->last_us > 3 * meter->interval_us / 2)
        progress->last_us = value_min(progress->last_us, meter->worked_until_us);
    meter->was_idle = true;
    count_waits(meter, step, now);
    /* A deadlock may come before any work. */
    if (!known(progress->last_us) && progress->ranks_in_mpi > 0)
        progress->last_us = before->time_us;
    if (is_too_soon_to_tell(meter, now) ||
        (progress->last_us >= meter->idle_reading.time_us && may_be_dying(meter, step, now)))
        return;
    record_copy(job_progress_columns, &meter->when_idle, progress);
    meter->idle_reading = *now;
}

/* The time so far is neither work nor part of any stall. */
static void restart(struct progress_meter *meter, const struct step *step,
                    const struct reading *now)
{
    note_work(meter, step, now);
    meter->worked_until_us = NONE;
    meter->window_start = *now;
    meter->idle_reading.time_us = 0;
}

static void close_window(struct progress_meter *meter, const struct step *step,
                         const struct profile *part, const struct reading *now)
{
    const struct reading *before = &meter->window_start;

    if (known(meter->progress.last_us) && growth(before->suspended_us, now->suspended_us) > 0)
        restart(meter, step, now);
    else if (window_has_work(meter, now, step, part))
        note_work(meter, step, now);
    else if (now->time_us - before->time_us >= MIN_WINDOW_US)
        note_idleness(meter, step, now);
    else
        return;
    meter->window_start = *now;
}

/* A batch script that waits for srun is not stalled: its steps show the job's progress. */
static bool only_runs_steps(const struct step *step)
{
    for (const struct process *process = step->processes; process; process = process->hh.next)
        if (!known(process->end_us) && text_equal(process->comm, "srun"))
            return !step->ranks;
    return false;
}

void progress_meter_update(struct progress_meter *meter, const struct step *step,
                           struct profile *part)
{
    struct reading now = read_totals(step, part);

    if (only_runs_steps(step) && !window_has_work(meter, &now, step, part)) {
        restart(meter, step, &now);
        record_clear(job_progress_columns, &meter->when_idle);
        meter->idle_reading = now;
        return;
    }
    close_window(meter, step, part, &now);
    record_copy(job_progress_columns, &part->progress, &meter->progress);

    bool too_soon = is_too_soon_to_tell(meter, &now);
    bool cut_short = progress_was_cut_short(&part->job);
    if (!known(part->job.end_us))
        part->progress.known_until_us = too_soon ? meter->progress.last_us : now.time_us;
    else if (cut_short && may_be_dying(meter, step, &now))
        record_copy(job_progress_columns, &part->progress, &meter->when_idle);
    else if (!cut_short || too_soon)
        progress_restart(&part->progress, now.time_us);
}

struct progress_meter *progress_meter_create(const struct step *step, int64_t interval_us)
{
    struct progress_meter *meter = xcalloc(1, sizeof *meter);

    meter->interval_us = interval_us;
    meter->window_start.time_us = step->start_us;
    meter->worked_until_us = NONE;
    meter->stray_work_left_us = STRAY_WORK_US;
    record_init(job_progress_columns, &meter->progress);
    record_init(job_progress_columns, &meter->when_idle);
    return meter;
}

void progress_meter_destroy(struct progress_meter *meter)
{
    clear_baselines(meter);
    record_clear(job_progress_columns, &meter->progress);
    record_clear(job_progress_columns, &meter->when_idle);
    free(meter);
}
