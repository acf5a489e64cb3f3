#include "daemon/collector/time/split.h"

#include <sys/param.h>

enum {
    BRIEF_CPU_NS = 100 * 1000 * 1000,
    /* When none of a rank's processes works, the one that has worked most before leads. */
    PAST_WORK_DIVISOR = 100,
    /* Threads that wait longer than this allows for are taken to wait for each other. */
    MOST_STRETCH = 4,
};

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

/* The share of the followers' samples that added to the wall time: those of instants at which the
 * leader did not run, once for each instant. Without samples, the followers took turns. */
static double share_alone(int64_t alone_us, int64_t sampled_us)
{
    return sampled_us > 0 ? (double)MIN(or_zero(alone_us), sampled_us) / (double)sampled_us : 1;
}

/* The time for which followers ran. Those that had several CPUs and yet never ran together, like
 * Python's threads, took turns: any wait for a CPU was for a stranger, and took wall time too. */
static double running_us(const struct busy_time *others, int64_t sampled_us, int64_t instants_us,
                         int cpus)
{
    bool took_turns = cpus > 1 && (double)sampled_us < MOST_OVERLAP_IN_TURNS * (double)instants_us;

    return (double)(took_turns ? MIN(time_split_total_us(&others->work),
                                     MOST_STRETCH * progress_us(others))
                               : progress_us(others));
}

/* The followers' sums, cut down to the wall time that they add to the leader's.
 *
 * Samples tell that for the time on a CPU, but cannot see a follower that waits for one. Such waits
 * overlap if the followers wait for each other, and add up if they run in turn on a busy node. The
 * chains tell these apart, since they add only the times of those that did not live together. */
static struct busy_time followers_alone(const struct busy_time *sum, int64_t running_alone_us,
                                        double share, const struct chains *chains,
                                        const struct busy_time *lead)
{
    int64_t chained_us = MAX((int64_t)(share * (double)chain_length_us(&chains->others_work)),
                             chain_length_us(&chains->all_work) - time_split_total_us(&lead->work));

    return (struct busy_time){part_of(&sum->work, MAX(running_alone_us, chained_us)),
                              part_of(&sum->waits, chain_length_us(&chains->others_waits))};
}

/* Returns whether it is the first of its instant. */
static bool count_instant(struct instant_count *count, const struct cpu_sample *sample)
{
    if (count->latest == sample->instant)
        return false;
    count->latest = sample->instant;
    count->time_us += sample->weight_us;
    return true;
}

void clocks_add_sample(struct process_clock *process, struct rank_clock *rank,
                       const struct cpu_sample *sample)
{
    struct process_interval *interval = &process->interval;
    bool is_first_thread = count_instant(&interval->running, sample);

    if (!sample->is_main)
        interval->others_sampled_us += sample->weight_us;
    if (!sample->is_main && sample->main_is_blocked)
        count_instant(&interval->covering, sample);
    if (!rank)
        return;
    count_instant(&rank->running, sample);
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

static void add_to_chains(struct chains *chains, const struct thread_report *report,
                          const struct thread_times *gained)
{
    const __u64 *blocked_ns = gained->blocked_ns;
    struct time_span span = {(int64_t)report->from_ns / 1000, (int64_t)report->to_ns / 1000};
    __u64 work_ns = gained->cpu_ns + gained->cpu_wait_ns + blocked_ns[ACTIVITY_FILE];
    __u64 waits_ns =
        blocked_ns[ACTIVITY_MPI] + blocked_ns[ACTIVITY_GPU] + blocked_ns[ACTIVITY_NETWORK];

    chain_add(&chains->all_work, span, (int64_t)work_ns / 1000);
    if (report->is_main)
        return;
    chain_add(&chains->others_work, span, (int64_t)work_ns / 1000);
    chain_add(&chains->others_waits, span, (int64_t)waits_ns / 1000);
}

void process_clock_add(struct process_clock *clock, const struct thread_report *report,
                       struct sample_counts *brief)
{
    struct thread_times gained = report->gained;
    struct thread_times *sum = report->is_main ? &clock->interval.main : &clock->interval.others;

    apportion_unhooked(&gained, report);
    /* MPI's and CUDA's own threads are always blocked inside those libraries. */
    if (!report->is_main && !report->is_busier_than_main)
        gained.blocked_ns[ACTIVITY_MPI] = gained.blocked_ns[ACTIVITY_GPU] =
            gained.blocked_ns[ACTIVITY_NETWORK] = 0;
    add_to_chains(&clock->interval.chains, report, &gained);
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

struct process_time process_clock_settle(struct process_clock *clock, struct time_span span,
                                         int64_t suspended_us, int cpus,
                                         const struct sample_counts *brief)
{
    const struct process_interval *interval = &clock->interval;
    int64_t wall_us = span_length_us(span) - suspended_us;
    struct busy_time main = busy_time_of(&interval->main, clock, brief);
    struct busy_time others = busy_time_of(&interval->others, clock, brief);
    double share = share_alone(interval->covering.time_us, interval->others_sampled_us);

    /* A thread that was blocked already stays so, in whatever it was waiting for. */
    if (suspended_us)
        busy_time_limit(&main, wall_us);
    others = followers_alone(&others,
                             (int64_t)(share * running_us(&others, interval->others_sampled_us,
                                                          interval->running.time_us, cpus)),
                             share, &interval->chains, &main);

    struct process_time time = {
        .span = span,
        .busy = combine(main, &others, wall_us),
        .asleep = {MIN((int64_t)interval->main.blocked_ns[ACTIVITY_TIMER] / 1000, wall_us),
                   MIN((int64_t)interval->main.blocked_ns[ACTIVITY_CHILD] / 1000, wall_us)},
        .sampled_us = interval->running.time_us,
    };
    clock->interval = (struct process_interval){0};
    return time;
}

static void add_follower(struct rank_clock *clock, const struct process_time *process)
{
    record_merge(time_split_columns, &clock->others.work, &process->busy.work);
    chain_add(&clock->chains.others_work, process->span, time_split_total_us(&process->busy.work));
    if (!process->is_brief)
        return;
    record_merge(time_split_columns, &clock->others.waits, &process->busy.waits);
    chain_add(&clock->chains.others_waits, process->span,
              time_split_total_us(&process->busy.waits));
}

void rank_clock_add(struct rank_clock *clock, const struct process_time *process,
                    int64_t total_cpu_ns)
{
    int64_t weight = progress_us(&process->busy) + total_cpu_ns / 1000 / PAST_WORK_DIVISOR;

    chain_add(&clock->chains.all_work, process->span, time_split_total_us(&process->busy.work));
    if (weight < clock->lead_weight) {
        add_follower(clock, process);
        return;
    }
    add_follower(clock, &clock->lead);
    clock->lead = *process;
    clock->lead_weight = weight;
}

/* Whether the rank, when it ran at all, ran on all of its CPUs. */
static bool fills_its_cpus(const struct rank_clock *clock, int cpus)
{
    return cpus && clock->running.time_us &&
           2 * clock->threads_sampled_us > (2 * cpus - 1) * clock->running.time_us;
}

struct busy_time rank_clock_settle(struct rank_clock *clock, int64_t wall_us, int cpus)
{
    struct busy_time lead = clock->lead.busy, queued = {0};
    double share = share_alone(clock->running.time_us - clock->lead.sampled_us,
                               clock->processes_sampled_us - clock->lead.sampled_us);
    int64_t running_alone_us =
        (int64_t)(share * running_us(&clock->others, clock->threads_sampled_us,
                                     clock->running.time_us, cpus));
    bool is_crowded = fills_its_cpus(clock, cpus);

    /* With no CPU to spare, the leader waits for one while its followers run. */
    if (is_crowded)
        running_alone_us = or_zero(running_alone_us - lead.work.cpu_wait_us);

    struct busy_time others = followers_alone(&clock->others, running_alone_us,
                                              is_crowded ? 0 : share, &clock->chains, &lead);
    /* A shell that does less than its commands waits for the CPU that they are using. */
    if (progress_us(&clock->others) > progress_us(&lead)) {
        int64_t alone_us = time_split_total_us(&others.work), lead_wait_us = lead.work.cpu_wait_us;

        others.work = part_of(&clock->others.work, alone_us + (is_crowded ? lead_wait_us : 0));
        queued.work.cpu_wait_us =
            or_zero(alone_us + lead_wait_us - time_split_total_us(&others.work));
        lead.work.cpu_wait_us = 0;
    }
    *clock = (struct rank_clock){0};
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
    gained.sleep_us = or_zero(split->sleep_us - slept_us);
    return gained;
}
