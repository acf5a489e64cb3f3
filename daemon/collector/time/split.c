#include "daemon/collector/time/split.h"

#include <sys/param.h>

enum {
    BRIEF_CPU_NS = 100 * 1000 * 1000,
    /* When none of a rank's processes works, the one that has worked most before leads. */
    PAST_WORK_DIVISOR = 100,
};

static int64_t *share_of(struct time_split *split, enum activity activity)
{
    int64_t *const shares[ACTIVITIES] = {
        [ACTIVITY_OWN] = &split->compute_us,     [ACTIVITY_MPI] = &split->mpi_us,
        [ACTIVITY_GPU] = &split->gpu_wait_us,    [ACTIVITY_FILE] = &split->file_io_us,
        [ACTIVITY_NETWORK] = &split->network_us, [ACTIVITY_KERNEL] = &split->kernel_us,
    };

    return shares[activity];
}

static int64_t scaled(int64_t value, int64_t numerator, int64_t denominator)
{
    return (int64_t)((__int128)value * numerator / denominator);
}

/* Adds as much of `from` as there is room for, keeping its proportions. Returns the room left. */
static int64_t fill(struct time_split *into, const struct time_split *from, int64_t room_us)
{
    int64_t total_us = time_split_total_us(from);
    int64_t taken_us = MIN(total_us, room_us);

    if (taken_us <= 0)
        return room_us;
    COLUMNS_FOR_EACH (column, time_split_columns)
        *(int64_t *)column_value(column, into) +=
            scaled(*(const int64_t *)column_value(column, from), taken_us, total_us);
    return room_us - taken_us;
}

static struct busy_time combine(struct busy_time lead, const struct busy_time *others,
                                int64_t wall_us)
{
    int64_t room_us = wall_us - time_split_total_us(&lead.work) - time_split_total_us(&lead.waits);

    fill(&lead.waits, &others->waits, fill(&lead.work, &others->work, room_us));
    return lead;
}

static int64_t sample_total(const __u64 samples[ACTIVITIES])
{
    int64_t total = 0;

    for (int i = 0; i < ACTIVITIES; i++)
        total += (int64_t)samples[i];
    return total;
}

/* Without a sample to go by, it is compute. */
static void apportion(struct time_split *work, __u64 cpu_ns, const __u64 own[ACTIVITIES],
                      const __u64 fallback[ACTIVITIES])
{
    const __u64 *samples = sample_total(own) ? own : fallback;
    int64_t total = sample_total(samples), cpu_us = (int64_t)cpu_ns / 1000;

    for (int i = 0; total && i < ACTIVITIES; i++)
        *share_of(work, i) += scaled(cpu_us, (int64_t)samples[i], total);
    if (!total)
        work->compute_us += cpu_us;
}

static struct busy_time busy_time_of(const struct thread_times *times,
                                     const struct process_clock *clock,
                                     const struct sample_counts *brief)
{
    const __u64 *usual = sample_total(clock->history.of) ? clock->history.of : brief->of;
    const __u64 *in_bursts =
        sample_total(clock->burst_history.of) ? clock->burst_history.of : brief->of;
    struct busy_time busy = {.work.cpu_wait_us = (int64_t)times->cpu_wait_ns / 1000};
    __u64 burst_ns = MIN(times->burst_ns, times->cpu_ns);
    __u64 steady[ACTIVITIES];

    for (int i = 0; i < ACTIVITIES; i++) {
        struct time_split *blocked = i == ACTIVITY_FILE ? &busy.work : &busy.waits;

        steady[i] = times->samples[i] - MIN(times->burst_samples[i], times->samples[i]);
        if (i != ACTIVITY_OWN)
            *share_of(blocked, i) += (int64_t)times->blocked_ns[i] / 1000;
    }
    apportion(&busy.work, times->cpu_ns - burst_ns, steady, usual);
    apportion(&busy.work, burst_ns, times->burst_samples, in_bursts);
    return busy;
}

static int64_t glance_total(const struct glances *glances)
{
    int64_t total = 0;

    for (int i = 0; i < ACTIVITIES; i++)
        total += glances->of[i];
    return total;
}

/* Without a glance to go by, it is sleep. */
static void apportion_unhooked(struct thread_times *gained, const struct thread_report *report)
{
    int64_t total = glance_total(&report->glances);

    for (int i = 0; total && i < ACTIVITIES; i++)
        gained->blocked_ns[i] += scaled((int64_t)report->unhooked_ns, report->glances.of[i], total);
}

int64_t doubtful_wait_ns(const struct thread_report *report)
{
    int64_t total = glance_total(&report->glances);

    if (!report->is_main && !report->outworks_main)
        return 0;
    if (!total)
        return (int64_t)report->unhooked_ns;

    bool has_library = report->used_mpi_library || report->used_gpu_library;
    return scaled((int64_t)report->unhooked_ns,
                  has_library ? report->glances.without_caller : report->glances.unread_polls,
                  total);
}

void process_clock_add(struct process_clock *clock, const struct thread_report *report,
                       struct sample_counts *brief)
{
    struct thread_times gained = report->gained;
    struct thread_times *sum = report->is_main ? &clock->main : &clock->others;

    apportion_unhooked(&gained, report);
    /* MPI's and CUDA's own threads are always blocked inside those libraries. */
    if (!report->is_main && !report->outworks_main)
        gained.blocked_ns[ACTIVITY_MPI] = gained.blocked_ns[ACTIVITY_GPU] =
            gained.blocked_ns[ACTIVITY_NETWORK] = 0;
    for (int i = 0; i < THREAD_TIMES_WORDS; i++)
        ((__u64 *)sum)[i] += ((const __u64 *)&gained)[i];

    clock->cpu_ns += (int64_t)gained.cpu_ns;
    for (int i = 0; i < ACTIVITIES; i++) {
        clock->history.of[i] += gained.samples[i];
        clock->burst_history.of[i] += gained.burst_samples[i];
        if (clock->cpu_ns < BRIEF_CPU_NS)
            brief->of[i] += gained.samples[i];
    }
}

/* What other threads do while the main one runs takes no wall time of its own. */
static void keep_covering_part(struct thread_times *others)
{
    int64_t samples = sample_total(others->samples);
    int64_t covering = MIN((int64_t)others->covering_samples, samples);

    if (!samples)
        return;
    others->cpu_ns = scaled((int64_t)others->cpu_ns, covering, samples);
    others->burst_ns = scaled((int64_t)others->burst_ns, covering, samples);
    others->cpu_wait_ns = scaled((int64_t)others->cpu_wait_ns, covering, samples);
}

struct busy_time process_clock_settle(struct process_clock *clock, int64_t wall_us,
                                      const struct sample_counts *brief)
{
    keep_covering_part(&clock->others);
    struct busy_time others = busy_time_of(&clock->others, clock, brief);
    struct busy_time busy = combine(busy_time_of(&clock->main, clock, brief), &others, wall_us);

    clock->main = clock->others = (struct thread_times){0};
    return busy;
}

static int64_t progress_us(const struct busy_time *busy)
{
    return time_split_total_us(&busy->work) - busy->work.cpu_wait_us;
}

static void add_follower(struct rank_clock *clock, const struct busy_time *busy, bool is_brief)
{
    record_merge(time_split_columns, &clock->others.work, &busy->work);
    if (is_brief)
        record_merge(time_split_columns, &clock->others.waits, &busy->waits);
}

void rank_clock_add(struct rank_clock *clock, const struct busy_time *busy, int64_t total_cpu_ns,
                    bool is_brief)
{
    int64_t weight = progress_us(busy) + total_cpu_ns / 1000 / PAST_WORK_DIVISOR;

    if (weight < clock->lead_weight) {
        add_follower(clock, busy, is_brief);
        return;
    }
    add_follower(clock, &clock->lead, clock->lead_is_brief);
    clock->lead = *busy;
    clock->lead_is_brief = is_brief;
    clock->lead_weight = weight;
}

struct busy_time rank_clock_settle(struct rank_clock *clock, int64_t wall_us)
{
    struct time_split queued = {0};

    /* A shell that does less than its commands waits for the CPU that they are using. */
    if (progress_us(&clock->others) > progress_us(&clock->lead)) {
        queued.cpu_wait_us = clock->lead.work.cpu_wait_us;
        clock->lead.work.cpu_wait_us = 0;
    }
    struct busy_time busy = combine(combine(clock->lead, &clock->others, wall_us),
                                    &(struct busy_time){.work = queued}, wall_us);

    *clock = (struct rank_clock){0};
    return busy;
}

/* The scheduler counts a running thread's time a tick late, so that one interval may hold a little
 * of the one before. Working sleep out from the whole lifetime keeps that from adding up. */
struct time_split split_extend(struct time_split *split, const struct busy_time *busy,
                               int64_t lifetime_us)
{
    struct time_split gained = busy->work;
    int64_t slept_us = or_zero(split->sleep_us);

    record_merge(time_split_columns, &gained, &busy->waits);
    split->sleep_us = 0;
    record_merge(time_split_columns, split, &gained);
    split->sleep_us = or_zero(lifetime_us - time_split_total_us(split));
    gained.sleep_us = or_zero(split->sleep_us - slept_us);
    return gained;
}
