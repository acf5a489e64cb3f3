#include "daemon/collector/time/split.h"

#include <sys/param.h>

enum {
    BRIEF_CPU_NS = 100 * 1000 * 1000,
    /* When none of a rank's processes works, the one that has worked most before leads. */
    PAST_WORK_DIVISOR = 100,
    /* Threads that wait longer than this allows for are taken to wait for each other. */
    MOST_STRETCH = 4,
};

/* Threads take turns if fewer than so many ran at once, on average. */
#define MOST_OVERLAP_IN_TURNS 1.1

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

static int64_t progress_us(const struct busy_time *busy)
{
    return time_split_total_us(&busy->work) - busy->work.cpu_wait_us;
}

/* At most so much of a split, in its proportions. */
static struct time_split part_of(const struct time_split *split, int64_t amount_us)
{
    struct time_split part = {0};

    fill(&part, split, amount_us);
    return part;
}

/* Fills the wall time that the leader leaves with the others' work, and then with their waits. */
static struct busy_time combine(struct busy_time lead, const struct busy_time *others,
                                int64_t wall_us)
{
    int64_t room_us = wall_us - time_split_total_us(&lead.work) - time_split_total_us(&lead.waits);

    fill(&lead.waits, &others->waits, fill(&lead.work, &others->work, room_us));
    return lead;
}

void busy_time_limit(struct busy_time *busy, int64_t limit_us)
{
    int64_t room_us = limit_us - time_split_total_us(&busy->work);

    busy->waits = part_of(&busy->waits, room_us);
    busy->work.file_io_us = or_zero(busy->work.file_io_us + MIN(room_us, 0));
}

/* The share of the followers' samples that added to the wall time: those of the timer ticks at
 * which the leader did not run, once for each tick. Without samples, the followers are assumed to
 * have taken turns. */
static double share_alone(int64_t alone_us, int64_t sampled_us)
{
    return sampled_us > 0 ? (double)MIN(or_zero(alone_us), sampled_us) / (double)sampled_us : 1;
}

enum overlap {
    OVERLAP_AS_SAMPLED,
    OVERLAP_IN_TURNS,   /* each was blocked while another worked, like Python's threads */
    OVERLAP_ON_ONE_CPU, /* the scheduler put them on one CPU, where they waited for each other */
};

/* Workers that had several CPUs and yet never ran together either took turns or shared one CPU.
 * Those that take turns are blocked on a lock for much of the time in which they do not work. */
static enum overlap overlap_of(const struct busy_time *others, int64_t locked_us,
                               int64_t sampled_us, int64_t ticks_us, int cpus)
{
    if (cpus <= 1 || (double)sampled_us >= MOST_OVERLAP_IN_TURNS * (double)ticks_us)
        return OVERLAP_AS_SAMPLED;
    return 2 * locked_us >= time_split_total_us(&others->work) ? OVERLAP_IN_TURNS
                                                               : OVERLAP_ON_ONE_CPU;
}

/* The time for which followers ran. Those that take turns never wait for each other's CPU, so any
 * such wait was for another program, and took wall time too. */
static double running_us(const struct busy_time *others, enum overlap overlap)
{
    return (double)(overlap == OVERLAP_IN_TURNS ? MIN(time_split_total_us(&others->work),
                                                      MOST_STRETCH * progress_us(others))
                                                : progress_us(others));
}

/* The followers' sums, cut down to the wall time that they add to the leader's.
 *
 * Samples tell that for the time on a CPU, but cannot see a follower that waits for one. Such waits
 * overlap if the followers wait for each other, and add up if they run in turn on a busy node. The
 * lower bounds tell these apart, since they add only the times of those that did not live together.
 */
static struct busy_time followers_alone(const struct busy_time *sum, int64_t running_alone_us,
                                        double share, const struct busy_bounds *bounds,
                                        const struct busy_time *lead)
{
    int64_t at_least_us = MAX((int64_t)(share * (double)busy_bound_us(&bounds->others_work)),
                              busy_bound_us(&bounds->all_work) - time_split_total_us(&lead->work));

    return (struct busy_time){part_of(&sum->work, MAX(running_alone_us, at_least_us)),
                              part_of(&sum->waits, busy_bound_us(&bounds->others_waits))};
}

/* Returns whether it is the first of its timer tick. */
static bool count_once_per_tick(struct sampled_time *count, const struct cpu_sample *sample)
{
    if (count->latest == sample->timer_tick)
        return false;
    count->latest = sample->timer_tick;
    count->time_us += sample->weight_us;
    return true;
}

void merges_add_sample(struct thread_merge *process, struct process_merge *rank,
                       const struct cpu_sample *sample)
{
    struct process_interval *interval = &process->interval;
    bool is_first_thread = count_once_per_tick(&interval->running, sample);

    if (!sample->is_main)
        interval->others_sampled_us += sample->weight_us;
    if (!sample->is_main && sample->main_is_blocked)
        count_once_per_tick(&interval->covering, sample);
    if (!rank)
        return;
    count_once_per_tick(&rank->running, sample);
    rank->threads_sampled_us += sample->weight_us;
    if (is_first_thread)
        rank->processes_sampled_us += sample->weight_us;
}

static int64_t sample_total(const __u64 samples[ACTIVITIES])
{
    int64_t total = 0;

    for (int i = 0; i < ACTIVITIES; i++)
        total += (int64_t)samples[i];
    return total;
}

/* Divides CPU time among the shares in proportion to its own samples or, if it has none, to
 * `fallback`. With neither, it is compute. */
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

/* CPU time without samples of its own is divided like the process's earlier time, or else like that
 * of the step's brief processes. Time blocked on files is work; other blocked time is waiting. */
static struct busy_time busy_time_of(const struct thread_times *times,
                                     const struct thread_merge *merge,
                                     const struct sample_counts *brief)
{
    const __u64 *usual = sample_total(merge->history.of) ? merge->history.of : brief->of;
    const __u64 *in_bursts =
        sample_total(merge->burst_history.of) ? merge->burst_history.of : brief->of;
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

static int64_t off_cpu_sample_total(const struct off_cpu_samples *off_cpu_samples)
{
    int64_t total = 0;

    for (int i = 0; i < BLOCKED_ACTIVITIES; i++)
        total += off_cpu_samples->of[i];
    return total;
}

/* Without an off-CPU sample to go by, it is sleep. */
static void apportion_unhooked(struct thread_times *gained, const struct thread_report *report)
{
    int64_t total = off_cpu_sample_total(&report->off_cpu_samples);

    if (!total)
        gained->blocked_ns[ACTIVITY_OWN] += report->unhooked_ns;
    for (int i = 0; total && i < BLOCKED_ACTIVITIES; i++)
        gained->blocked_ns[i] +=
            scaled((int64_t)report->unhooked_ns, report->off_cpu_samples.of[i], total);
}

int64_t doubtful_wait_ns(const struct thread_report *report)
{
    int64_t total = off_cpu_sample_total(&report->off_cpu_samples);

    if (!report->is_main && !report->is_busier_than_main)
        return 0;
    if (!total)
        return (int64_t)report->unhooked_ns;

    bool has_library = report->used_mpi_library || report->used_gpu_library;
    return scaled((int64_t)report->unhooked_ns,
                  has_library ? report->off_cpu_samples.without_caller
                              : report->off_cpu_samples.unread_polls,
                  total);
}

static void add_overlap_evidence(struct process_interval *interval,
                                 const struct thread_report *report,
                                 const struct thread_times *gained)
{
    struct busy_bounds *bounds = &interval->bounds;
    const __u64 *blocked_ns = gained->blocked_ns;
    struct time_span span = {(int64_t)report->from_ns / 1000, (int64_t)report->to_ns / 1000};
    __u64 work_ns = gained->cpu_ns + gained->cpu_wait_ns + blocked_ns[ACTIVITY_FILE];
    __u64 waits_ns =
        blocked_ns[ACTIVITY_MPI] + blocked_ns[ACTIVITY_GPU] + blocked_ns[ACTIVITY_NETWORK];

    busy_bound_add(&bounds->all_work, span, (int64_t)work_ns / 1000);
    if (report->is_main)
        return;
    busy_bound_add(&bounds->others_work, span, (int64_t)work_ns / 1000);
    busy_bound_add(&bounds->others_waits, span, (int64_t)waits_ns / 1000);
    interval->others_locked_us += (int64_t)MIN(work_ns, blocked_ns[ACTIVITY_OWN]) / 1000;
}

void thread_merge_add(struct thread_merge *merge, const struct thread_report *report,
                      struct sample_counts *brief)
{
    struct thread_times gained = report->gained;
    struct thread_times *sum = report->is_main ? &merge->interval.main : &merge->interval.others;

    apportion_unhooked(&gained, report);
    /* MPI's and CUDA's own threads are always blocked inside those libraries. */
    if (!report->is_main && !report->is_busier_than_main)
        gained.blocked_ns[ACTIVITY_MPI] = gained.blocked_ns[ACTIVITY_GPU] =
            gained.blocked_ns[ACTIVITY_NETWORK] = 0;
    add_overlap_evidence(&merge->interval, report, &gained);
    for (int i = 0; i < THREAD_TIMES_WORDS; i++)
        ((__u64 *)sum)[i] += ((const __u64 *)&gained)[i];

    merge->cpu_ns += (int64_t)gained.cpu_ns;
    for (int i = 0; i < ACTIVITIES; i++) {
        merge->history.of[i] += gained.samples[i];
        merge->burst_history.of[i] += gained.burst_samples[i];
        if (merge->cpu_ns < BRIEF_CPU_NS)
            brief->of[i] += gained.samples[i];
    }
}

struct process_time thread_merge_finish(struct thread_merge *merge, struct time_span span,
                                        int64_t wall_us, int cpus,
                                        const struct sample_counts *brief)
{
    const struct process_interval *interval = &merge->interval;
    struct busy_time main = busy_time_of(&interval->main, merge, brief);
    struct busy_time others = busy_time_of(&interval->others, merge, brief);
    double share = share_alone(interval->covering.time_us, interval->others_sampled_us);
    enum overlap overlap = overlap_of(&others, interval->others_locked_us,
                                      interval->others_sampled_us, interval->running.time_us, cpus);

    /* A thread that was blocked when the step was suspended counts the suspension as that wait. */
    if (wall_us < span_length_us(span))
        busy_time_limit(&main, wall_us);
    others = followers_alone(&others, (int64_t)(share * running_us(&others, overlap)), share,
                             &interval->bounds, &main);

    struct process_time time = {
        .span = span,
        .busy = combine(main, &others, wall_us),
        .asleep = {MIN((int64_t)interval->main.blocked_ns[ACTIVITY_TIMER] / 1000, wall_us),
                   MIN((int64_t)interval->main.blocked_ns[ACTIVITY_CHILD] / 1000, wall_us)},
        .sampled_us = interval->running.time_us,
    };
    merge->interval = (struct process_interval){0};
    return time;
}

static void add_follower(struct process_merge *merge, const struct process_time *process)
{
    int64_t work_us = time_split_total_us(&process->busy.work);
    int64_t locked_us = span_length_us(process->span) - work_us -
                        time_split_total_us(&process->busy.waits) - process->asleep.timers_us -
                        process->asleep.children_us;

    merge->others_locked_us += MIN(work_us, or_zero(locked_us));
    record_merge(time_split_columns, &merge->others.work, &process->busy.work);
    busy_bound_add(&merge->bounds.others_work, process->span, work_us);
    if (!process->is_brief)
        return;
    record_merge(time_split_columns, &merge->others.waits, &process->busy.waits);
    busy_bound_add(&merge->bounds.others_waits, process->span,
                   time_split_total_us(&process->busy.waits));
}

/* The process that has made the most progress so far is the leader. */
void process_merge_add(struct process_merge *merge, const struct process_time *process,
                       int64_t total_cpu_ns)
{
    int64_t weight = progress_us(&process->busy) + total_cpu_ns / 1000 / PAST_WORK_DIVISOR;

    busy_bound_add(&merge->bounds.all_work, process->span,
                   time_split_total_us(&process->busy.work));
    if (weight < merge->lead_weight) {
        add_follower(merge, process);
        return;
    }
    add_follower(merge, &merge->lead);
    merge->lead = *process;
    merge->lead_weight = weight;
}

/* Whether the rank, when it ran at all, ran on all of its CPUs. */
static bool fills_its_cpus(const struct process_merge *merge, int cpus)
{
    return cpus && merge->running.time_us &&
           2 * merge->threads_sampled_us > (2 * cpus - 1) * merge->running.time_us;
}

/* As for threads, the followers add only the wall time in which the leader did not run. But
 * processes that are bound to the same CPUs also wait for each other, and such a wait is the same
 * wall time as the other's work. It must count once, and as work if the followers did most of it.
 */
struct busy_time process_merge_finish(struct process_merge *merge, int64_t wall_us, int cpus)
{
    struct busy_time lead = merge->lead.busy, queued = {0};
    double share = share_alone(merge->running.time_us - merge->lead.sampled_us,
                               merge->processes_sampled_us - merge->lead.sampled_us);
    enum overlap overlap = overlap_of(&merge->others, merge->others_locked_us,
                                      merge->threads_sampled_us, merge->running.time_us, cpus);
    int64_t running_alone_us = (int64_t)(share * running_us(&merge->others, overlap));
    bool is_crowded = overlap == OVERLAP_ON_ONE_CPU || fills_its_cpus(merge, cpus);

    /* With no CPU to spare, the leader waits for one while its followers run. */
    if (is_crowded)
        running_alone_us = or_zero(running_alone_us - lead.work.cpu_wait_us);

    struct busy_time others = followers_alone(&merge->others, running_alone_us,
                                              is_crowded ? 0 : share, &merge->bounds, &lead);
    /* A shell that does less than its commands waits for the CPU that they are using. */
    if (progress_us(&merge->others) > progress_us(&lead)) {
        int64_t alone_us = time_split_total_us(&others.work), lead_wait_us = lead.work.cpu_wait_us;

        others.work = part_of(&merge->others.work, alone_us + (is_crowded ? lead_wait_us : 0));
        queued.work.cpu_wait_us =
            or_zero(alone_us + lead_wait_us - time_split_total_us(&others.work));
        lead.work.cpu_wait_us = 0;
    }
    *merge = (struct process_merge){0};
    return combine(combine(lead, &others, wall_us), &queued, wall_us);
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
    gained.sleep_us = split->sleep_us - slept_us;
    return gained;
}
