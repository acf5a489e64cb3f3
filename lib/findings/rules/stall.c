/* A stretch in which a job that had been working did nothing: no computing, and no data moved. */
#include "lib/findings/rules.h"
#include "lib/util/alloc.h"

/* Less than this, in each second, is no progress. Ranks that spin leave a few stray samples. */
#define IDLE_CPU_US 50e3
#define IDLE_CPU_US_PER_RANK 200.0
#define IDLE_BYTES 16e3
/* This much of each second shows a rank that is blocked outside MPI. */
#define BLOCKED_RANK_US 500e3

static const char *const byte_metrics[] = {"tcp_tx_bytes", "tcp_rx_bytes",    "read_bytes",
                                           "write_bytes",  "file_read_bytes", "file_write_bytes"};

static const struct place {
    const char *metric;
    const char *phrase;
    const char *advice;
} places[] = {
    {"mpi_us", ", with its ranks waiting in MPI",
     "Look for a deadlock: a receive without its send, or a collective that one rank skips."},
    {"file_io_us", ", waiting for a file system",
     "Give your support team the job ID and the time: the file system may have hung."},
    {"network_us", ", waiting for the network",
     "Check the server that it talks to, and set a time-out on the request."},
    {"sleep_us", ", asleep",
     "See what its output says at that time: it may wait for a lock, a licence or input."},
};

static const struct series *job_series(const struct profile *profile, const char *metric)
{
    const struct series_row *row = table_find(
        &profile->series, &(struct series_row){.scope = "job", .rank = NONE, .metric = metric});

    return row && row->slots.length ? &row->slots : NULL;
}

/* A metric's amount for each second of [from_s, to_s). */
static double rate(const struct profile *profile, const char *metric, int64_t from_s, int64_t to_s)
{
    const struct series *series = job_series(profile, metric);
    double amount = 0;

    for (int64_t i = 0; series && i < series->length; i++) {
        int64_t start_s = series->start_s + i * series->width_s;
        int64_t overlap_s = value_min(start_s + series->width_s, to_s) - value_max(start_s, from_s);

        if (overlap_s > 0)
            amount +=
                (double)or_zero(series->values[i]) * (double)overlap_s / (double)series->width_s;
    }
    return amount / (double)(to_s - from_s);
}

/* With every rank in MPI, busy messaging looks just like a deadlock. */
static bool is_all_mpi(const struct profile *profile, int64_t from_s, int64_t to_s)
{
    double blocked_us = rate(profile, "sleep_us", from_s, to_s) +
                        rate(profile, "file_io_us", from_s, to_s) +
                        rate(profile, "network_us", from_s, to_s);

    return rate(profile, "mpi_us", from_s, to_s) > 0 && blocked_us < BLOCKED_RANK_US;
}

static bool makes_progress(const struct analysis *analysis, int64_t from_s, int64_t to_s)
{
    const struct profile *profile = analysis->profile;
    /* MPI spins while it waits, so there CPU time proves nothing. */
    double work_us =
        rate(profile, "mpi_us", from_s, to_s) > 0
            ? rate(profile, "compute_us", from_s, to_s)
            : rate(profile, "cpu_us", from_s, to_s) + rate(profile, "cpu_wait_us", from_s, to_s);

    if (work_us > IDLE_CPU_US + IDLE_CPU_US_PER_RANK * analysis->parallelism)
        return true;
    for (size_t i = 0; i < ARRAY_SIZE(byte_metrics); i++)
        if (rate(profile, byte_metrics[i], from_s, to_s) > IDLE_BYTES)
            return true;
    return false;
}

struct stretch {
    int64_t from_s, to_s;
};

/* A job that went on from a stretch in MPI, or ended well, was not deadlocked. */
static bool is_stall(const struct profile *profile, struct stretch idle, int64_t end_s)
{
    bool never_went_on =
        idle.to_s == end_s && (profile->job.exit_code > 0 || text_equal(profile->state, "running"));

    return never_went_on || !is_all_mpi(profile, idle.from_s, idle.to_s);
}

static struct stretch longest_stall(const struct analysis *analysis, const struct series *cpu,
                                    int64_t end_s)
{
    struct stretch longest = {0};
    int64_t idle_since_s = NONE; /* NONE until the job has done something */

    for (int64_t slot = 0; slot < 2 * SERIES_SLOTS; slot++) {
        int64_t from_s = cpu->start_s + slot * cpu->width_s;
        int64_t to_s = value_min(from_s + cpu->width_s, end_s);

        if (to_s <= from_s)
            break;
        if (makes_progress(analysis, from_s, to_s))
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

void check_stall(struct analysis *analysis, struct suspicion *suspicion)
{
    const struct profile *profile = analysis->profile;
    const struct series *cpu = job_series(profile, "cpu_us");

    /* A GPU may be at work while the CPUs rest, and so may the other steps beside a script. */
    if (!cpu || isnan(analysis->wall_s) || analysis_uses_gpus(analysis) ||
        text_equal(profile->job.step, "batch") || text_equal(profile->state, "partial"))
        return;

    int64_t end_s = value_max(profile->job.end_us, profile->job.updated_us) / 1000000;
    struct stretch stall = longest_stall(analysis, cpu, end_s);
    double seconds = (double)(stall.to_s - stall.from_s);

    if (seconds < analysis->config->stall_seconds ||
        !reaches_percent(seconds, analysis->wall_s, analysis->config->stall_percent))
        return;

    const struct place *place = place_of(profile, stall);
    suspicion->seconds = seconds - analysis_claimed_s(analysis, "failed_connects") -
                         analysis_claimed_s(analysis, "slow_connects") -
                         analysis_claimed_s(analysis, "slow_filesystem");
    buffer_printf(
        &suspicion->message, "The job stalled %s after its start%s, and %s for %s.",
        units_seconds(round((double)stall.from_s - seconds_of_us(profile->job.start_us))).text,
        place ? place->phrase : "", stall.to_s == end_s ? "did nothing more" : "did nothing",
        units_seconds(seconds).text);
    buffer_puts(&suspicion->advice,
                place ? place->advice : "See what its output says at that time.");
    buffer_puts(&suspicion->advice, " `dcprof watch JOB` shows a stall while it lasts.");
}
