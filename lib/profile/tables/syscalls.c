#include <math.h>

#include "lib/profile/profile.h"
#include "lib/profile/trend.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

DEFINE_RECORD(syscall_counters, SYSCALL_COUNTER_COLUMNS);
DEFINE_RECORD(trend, TREND_COLUMNS);
DEFINE_RECORD(syscall_totals, SYSCALL_TOTALS_COLUMNS);
DEFINE_RECORD(hook_quality, HOOK_QUALITY_COLUMNS);
DEFINE_RECORD(call_stats, CALL_STATS_COLUMNS);
DEFINE_RECORD(syscall_row, SYSCALL_COLUMNS);
DEFINE_RECORD(syscall_family_row, SYSCALL_FAMILY_COLUMNS);
DEFINE_RECORD(syscall_error_row, SYSCALL_ERROR_COLUMNS);

void profile_note_uncounted(struct profile *profile, const char *way)
{
    words_add(&profile->quality.hooks.uncounted_io, way);
    words_add(&profile->quality.blind_spots,
              text_equal(way, "mapped")
                  ? "The job mapped data files into memory: what it read and wrote that way is in "
                    "no figure."
                  : "The job used io_uring or AIO: what those requests read and wrote is in no "
                    "figure.");
}

static double syscall_weight(const void *row)
{
    return (double)((const struct syscall_row *)row)->stats.count;
}

static double family_weight(const void *row)
{
    return (double)((const struct syscall_family_row *)row)->stats.count;
}

static double error_weight(const void *row)
{
    return (double)((const struct syscall_error_row *)row)->count;
}

static void derive_coverage(struct profile *profile)
{
    struct hook_quality *hooks = &profile->quality.hooks;
    struct table *traced[] = {&profile->files,          &profile->directories, &profile->mounts,
                              &profile->failed_lookups, &profile->syscalls,    &profile->errnos};

    if (hooks->hooks_wanted_us <= 0)
        return;
    hooks->syscall_coverage =
        (double)or_zero(hooks->hooks_attached_us) / (double)hooks->hooks_wanted_us;
    if (hooks->hooks_attached_us >= hooks->hooks_wanted_us && profile->quality.lost_events <= 0)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(traced); i++) {
        TABLE_FOR_EACH (struct row, row, traced[i])
            row->lower_bound = true;
    }
    TABLE_FOR_EACH (struct link_row, link, &profile->links)
        link->row.lower_bound |= text_equal(link->transport, "cma");
}

/* The job's series of these metrics, summed, in the slots of `frame`. */
static struct series sum_job_series(const struct profile *profile, const char *metrics,
                                    const struct series *frame)
{
    struct series sum = {0};

    TABLE_FOR_EACH (const struct series_row, row, &profile->series) {
        if (text_equal(row->scope, "job") && row->metric && text_in_list(row->metric, metrics))
            series_merge(&sum, &row->slots);
    }
    if (frame)
        series_cover(&sum, frame->start_s, frame->start_s + frame->length * frame->width_s - 1,
                     frame->width_s);
    return sum;
}

/* The last slot is left out: the job has filled only a part of it. */
static void derive_trend(struct trend *trend, const struct series *amounts,
                         const struct series *calls)
{
    double values[SERIES_SLOTS];

    for (int64_t i = 0; i < amounts->length; i++) {
        values[i] = (double)amounts->values[i];
        if (calls)
            values[i] = calls->values[i] ? values[i] / (double)calls->values[i] : NAN;
    }
    trend->percent = trend_percent(values, amounts->length - 1);
    text_set(&trend->direction, trend_name(trend->percent));
}

static void derive_trends(struct profile *profile)
{
    struct syscall_totals *totals = &profile->totals.calls;
    struct series frame = sum_job_series(
        profile, "syscalls syscall_latency_ns syscall_gap_ns read_bytes write_bytes", NULL);

    if (frame.length == 0)
        return;

    struct series calls = sum_job_series(profile, "syscalls", &frame);
    struct series latency = sum_job_series(profile, "syscall_latency_ns", &frame);
    struct series gap = sum_job_series(profile, "syscall_gap_ns", &frame);
    struct series bytes = sum_job_series(profile, "read_bytes write_bytes", &frame);
    if (series_total(&latency) > 0)
        derive_trend(&totals->latency_trend, &latency, &calls);
    if (series_total(&gap) > 0)
        derive_trend(&totals->gap_trend, &gap, &calls);
    if (series_total(&bytes) > 0)
        derive_trend(&totals->throughput_trend, &bytes, NULL);
}

static void derive_summaries(struct profile *profile)
{
    derive_coverage(profile);
    derive_trends(profile);
}

static void derive_families(struct profile *profile)
{
    table_clear(&profile->syscall_families);
    TABLE_FOR_EACH (struct syscall_row, call, &profile->syscalls) {
        struct syscall_family_row *family = profile_syscall_families(
            profile,
            &(struct syscall_family_row){.row.other = call->row.other, .family = call->family});

        record_merge(call_stats_columns, &family->stats, &call->stats);
        family->row.lower_bound |= call->row.lower_bound;
    }
}

const struct table_spec syscalls_spec = {
    .name = "syscalls",
    .description = "Each system call.",
    ROWS_OF(syscall_row),
    .limit = 1024,
    .part_limit = 1024,
    .weight = syscall_weight,
    .heaviest_first = true,
    .derive = derive_summaries,
};

const struct table_spec syscall_families_spec = {
    .name = "syscall_families",
    .description = "System calls, summed by family.",
    ROWS_OF(syscall_family_row),
    .limit = 64,
    .weight = family_weight,
    .heaviest_first = true,
    .derive = derive_families,
    .derived = true,
};

const struct table_spec errnos_spec = {
    .name = "errnos",
    .description = "Failed system calls, by call and errno.",
    ROWS_OF(syscall_error_row),
    .limit = 512,
    .part_limit = 256,
    .weight = error_weight,
    .heaviest_first = true,
};
