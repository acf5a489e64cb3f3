/* A stretch in which a job that had been working did nothing: no computing, and no data moved. One
 * that lasts is known from the job's `progress`; one that it went on from, from its series. */
#include "lib/findings/stall.h"

#include "lib/findings/rules.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"

/* This much of each second shows a rank that is blocked outside MPI. */
#define BLOCKED_RANK_US 500e3
#define DEADLOCK_ADVICE \
    "Look for a deadlock: a receive without its send, or a collective that one rank skips."

static const struct place {
    const char *metric;
    const char *blocked_in; /* as in `progress` */
    const char *phrase;
    const char *advice;
} places[] = {
    {"mpi_us", NULL, "with its ranks waiting in MPI", DEADLOCK_ADVICE},
    {"file_io_us", "file_io", "waiting for a file system",
     "Give your support team the job ID and the time: the file system may have hung."},
    {"network_us", "network", "waiting for the network",
     "Check the server that it talks to, and set a time-out on the request."},
    {"sleep_us", "sleep", "asleep",
     "See what its output says at that time: it may wait for a lock, a licence or input."},
};

static const char *advice_for(const struct place *place)
{
    return place ? place->advice : "See what its output says at that time.";
}

static bool is_deadlock(const struct job_progress *progress)
{
    return progress->ranks_in_mpi > 0 && progress->ranks_blocked <= 0;
}

static const struct place *place_blocked_in(const struct job_progress *progress)
{
    for (size_t i = 0; i < ARRAY_SIZE(places) && progress->blocked_in; i++)
        if (text_equal(places[i].blocked_in, progress->blocked_in))
            return &places[i];
    return NULL;
}

bool stall_lasts(const struct job_progress *progress, const struct job *job,
                 const struct findings_config *config)
{
    /* The ranks of one mpirun are in two steps, and may be waiting for those of the other. */
    if (job->step &&
        value_sum(progress->ranks_in_mpi, progress->ranks_blocked) < progress->launch_size)
        return false;
    return (!known(job->end_us) || progress_was_cut_short(job)) &&
           seconds_of_us(progress_idle_us(progress, job->end_us)) >= config->stall_seconds;
}

static void describe_waits(const struct job_progress *progress, bool running, struct buffer *out)
{
    const struct place *place = place_blocked_in(progress);
    const char *was = running ? "has been" : "was";
    double in_mpi = (double)progress->ranks_in_mpi, blocked = (double)progress->ranks_blocked;

    if (is_deadlock(progress)) {
        buffer_printf(out, ", as in a deadlock: every rank %s in MPI", was);
    } else if (in_mpi > 0) {
        buffer_printf(out, ": with %s rank%s waiting in MPI, rank %s", units_count(in_mpi).text,
                      units_plural(in_mpi), units_count((double)progress->blocked_rank).text);
        if (blocked > 1)
            buffer_printf(out, " and %s more %s outside it", units_count(blocked - 1).text,
                          running ? "have waited" : "waited");
        else
            buffer_printf(out, " %s %s", was, place ? place->phrase : "outside it");
    } else {
        buffer_printf(out, ": it %s %s", was, place ? place->phrase : "idle");
    }
}

void stall_describe(const struct job_progress *progress, const struct job *job, struct buffer *out)
{
    bool running = !known(job->end_us);
    double idle_s = seconds_of_us(progress_idle_us(progress, job->end_us));

    buffer_puts(out, running ? "The job has stalled" : "The job stalled");
    describe_waits(progress, running, out);
    buffer_printf(out, " %s %s after its start, and %s for %s.", running ? "since" : "from",
                  units_seconds(round(seconds_between(job->start_us, progress->last_us))).text,
                  running ? "it has done nothing" : "it did nothing more",
                  units_seconds(round(idle_s)).text);
}

const char *stall_advice(const struct job_progress *progress)
{
    if (is_deadlock(progress))
        return DEADLOCK_ADVICE " Ranks that do nothing but pass messages through shared memory can "
                               "look the same.";
    return advice_for(place_blocked_in(progress));
}

static const struct series *job_series(const struct profile *profile, const char *metric)
{
    const struct series_row *row = table_find(
        &profile->series, &(struct series_row){.scope = "job", .rank = NONE, .metric = metric});

    return row && row->slots.length ? &row->slots : NULL;
}

/* The amount for each second of [from_s, to_s). `series` may be NULL. */
static double series_rate(const struct series *series, int64_t from_s, int64_t to_s)
{
    double amount = 0;

    if (!series)
        return 0;
    for (int64_t i = or_zero(from_s - series->start_s) / series->width_s; i < series->length; i++) {
        int64_t start_s = series->start_s + i * series->width_s;
        int64_t overlap_s = value_min(start_s + series->width_s, to_s) - value_max(start_s, from_s);

        if (overlap_s <= 0)
            break;
        amount += (double)or_zero(series->values[i]) * (double)overlap_s / (double)series->width_s;
    }
    return amount / (double)(to_s - from_s);
}

static double rate(const struct profile *profile, const char *metric, int64_t from_s, int64_t to_s)
{
    return series_rate(job_series(profile, metric), from_s, to_s);
}

/* With every rank in MPI, busy messaging looks just like a deadlock. */
static bool is_all_mpi(const struct profile *profile, int64_t from_s, int64_t to_s)
{
    double blocked_us = rate(profile, "sleep_us", from_s, to_s) +
                        rate(profile, "file_io_us", from_s, to_s) +
                        rate(profile, "network_us", from_s, to_s);

    return rate(profile, "mpi_us", from_s, to_s) > 0 && blocked_us < BLOCKED_RANK_US;
}

enum {
    CPU,
    CPU_WAIT,
    MPI,
    COMPUTE,
    KERNEL,
    FILE_CALLS,
    SUSPENDED,
    FIRST_OF_BYTES
};

static const char *const work_metrics[] = {
    "cpu_us",      "cpu_wait_us",     "mpi_us",          "compute_us",   "kernel_us",
    "file_calls",  "suspended_us",    "tcp_tx_bytes",    "tcp_rx_bytes", "read_bytes",
    "write_bytes", "file_read_bytes", "file_write_bytes"};

/* `work` has the series of work_metrics. Suspension ends a stall too, so that none includes any. */
static bool makes_progress(const struct analysis *analysis, const struct series **work,
                           int64_t from_s, int64_t to_s)
{
    double of[ARRAY_SIZE(work_metrics)], bytes = 0;

    for (size_t i = 0; i < ARRAY_SIZE(of); i++) {
        of[i] = series_rate(work[i], from_s, to_s);
        bytes += i >= FIRST_OF_BYTES ? of[i] : 0;
    }

    struct work_rates rates = {.cpu_us = of[CPU] + of[CPU_WAIT],
                               .mpi_us = of[MPI],
                               .compute_us = of[COMPUTE] + of[KERNEL],
                               .file_calls = of[FILE_CALLS],
                               .bytes = bytes};
    return of[SUSPENDED] > 0 || progress_is_made(&rates, analysis->parallelism);
}

struct stretch {
    int64_t from_s, to_s;
};

/* A job that went on from a stretch in MPI, or ended well, was not deadlocked. Where there is a
 * `progress`, that says whether it went on. */
static bool is_stall(const struct profile *profile, struct stretch idle, int64_t end_s)
{
    bool never_went_on = idle.to_s == end_s && !known(profile->progress.last_us) &&
                         (profile->job.exit_code > 0 || text_equal(profile->state, "running"));

    return never_went_on || !is_all_mpi(profile, idle.from_s, idle.to_s);
}

static struct stretch longest_stall(const struct analysis *analysis, const struct series *cpu,
                                    int64_t end_s)
{
    struct stretch longest = {0};
    int64_t idle_since_s = NONE; /* NONE until the job has done something */
    const struct series *work[ARRAY_SIZE(work_metrics)];

    for (size_t i = 0; i < ARRAY_SIZE(work); i++)
        work[i] = job_series(analysis->profile, work_metrics[i]);
    for (int64_t slot = 0; slot < 2 * SERIES_SLOTS; slot++) {
        int64_t from_s = cpu->start_s + slot * cpu->width_s;
        int64_t to_s = value_min(from_s + cpu->width_s, end_s);

        if (to_s <= from_s)
            break;
        if (makes_progress(analysis, work, from_s, to_s))
            idle_since_s = to_s;
        else if (known(idle_since_s) && to_s - idle_since_s > longest.to_s - longest.from_s &&
                 is_stall(analysis->profile, (struct stretch){idle_since_s, to_s}, end_s))
            longest = (struct stretch){idle_since_s, to_s};
    }
    return longest;
}

static const struct place *place_of(const struct profile *profile, struct stretch stall)
{
    const struct place *main_place = NULL;
    double most = 0;

    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        double amount = rate(profile, places[i].metric, stall.from_s, stall.to_s);

        if (amount > most) {
            main_place = &places[i];
            most = amount;
        }
    }
    return main_place;
}

static double claimed_by_connects(const struct analysis *analysis)
{
    return analysis_claimed_s(analysis, "failed_connects") +
           analysis_claimed_s(analysis, "slow_connects");
}

/* However long the job had run before, it is getting nowhere now. */
static void report_lasting_stall(const struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct job_progress *progress = &profile->progress;
    double seconds = seconds_of_us(progress_idle_us(progress, profile->job.end_us));

    if (!is_deadlock(progress))
        seconds -= text_equal(progress->blocked_in, "file_io")
                       ? analysis_claimed_s(analysis, "slow_filesystem")
                       : claimed_by_connects(analysis);
    draft->seconds = fmax(seconds, 0);
    if (!known(profile->job.end_us) || seconds >= analysis->config->stall_seconds)
        draft->severity = "critical";
    if (progress->ranks_in_mpi > 0)
        draft->evidence.rank = progress->blocked_rank;
    stall_describe(progress, &profile->job, &draft->message);
    buffer_puts(&draft->advice, stall_advice(progress));
}

static void check_past_stall(const struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct job *job = &profile->job;
    const struct series *cpu = job_series(profile, "cpu_us");
    int64_t end_s = value_max(job->end_us, job->updated_us) / US_PER_S;
    int64_t series_end_s =
        known(job->tables_updated_us) ? job->tables_updated_us / US_PER_S : end_s;

    if (!cpu)
        return;

    struct stretch stall = longest_stall(analysis, cpu, series_end_s);
    double seconds = (double)(stall.to_s - stall.from_s);
    if (seconds < analysis->config->stall_seconds ||
        !reaches_percent(seconds, analysis->wall_s, analysis->config->stall_percent))
        return;

    const struct place *place = place_of(profile, stall);
    draft->seconds =
        seconds - claimed_by_connects(analysis) - analysis_claimed_s(analysis, "slow_filesystem");
    draft->lower_bound = stall.to_s == series_end_s && series_end_s < end_s;
    buffer_printf(&draft->message, "The job stalled %s after its start%s%s, and %s for %s%s.",
                  units_seconds(round((double)stall.from_s - seconds_of_us(job->start_us))).text,
                  place ? ", " : "", place ? place->phrase : "",
                  stall.to_s == end_s ? "did nothing more" : "did nothing",
                  at_least_if(draft->lower_bound), units_seconds(seconds).text);
    buffer_printf(&draft->advice, "%s `dcprof watch JOB` shows a stall while it lasts.",
                  advice_for(place));
}

void check_stall(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;

    /* A GPU may be at work while the CPUs rest, and so may the other steps beside a script, and a
     * node that is not heard from. */
    if (isnan(analysis->wall_s) || analysis_uses_gpus(analysis) ||
        text_equal(profile->job.step, "batch") || text_equal(profile->state, "partial") ||
        profile->quality.missing_node_count > 0)
        return;
    if (stall_lasts(&profile->progress, &profile->job, analysis->config))
        report_lasting_stall(analysis, draft);
    else
        check_past_stall(analysis, draft);
}
