#include "lib/profile/profile.h"

DEFINE_RECORD(syscall_counters, SYSCALL_COUNTER_COLUMNS);
DEFINE_RECORD(syscall_totals, SYSCALL_TOTALS_COLUMNS);
DEFINE_RECORD(hook_quality, HOOK_QUALITY_COLUMNS);
DEFINE_RECORD(call_stats, CALL_STATS_COLUMNS);
DEFINE_RECORD(syscall_row, SYSCALL_COLUMNS);
DEFINE_RECORD(syscall_family_row, SYSCALL_FAMILY_COLUMNS);
DEFINE_RECORD(syscall_error_row, SYSCALL_ERROR_COLUMNS);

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

    if (hooks->hooks_wanted_us > 0)
        hooks->syscall_coverage =
            (double)or_zero(hooks->hooks_attached_us) / (double)hooks->hooks_wanted_us;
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
    .derive = derive_coverage,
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
