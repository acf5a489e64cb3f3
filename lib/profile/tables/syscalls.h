/* The job's system calls, and how many of them the hooks were there to see. */
#pragma once

#include "lib/profile/table.h"

// clang-format off
#define SYSCALL_COUNTER_COLUMNS(X) \
    X(INT, syscalls, SUM, "", "System calls that were traced.") \
    X(INT, syscall_errors, SUM, "", "Those that failed.")

#define TREND_COLUMNS(X) \
    X(REAL, percent, DERIVED, "%", "The last 20 slots of the series against the 20 before.") \
    X(CHOICE, direction, DERIVED, "falling|stable|rising", "Within 5% is stable.")

#define SYSCALL_TOTALS_COLUMNS(X) \
    X(INT, mapped_bytes, SUM, "B", "Bytes mapped by traced calls.") \
    X(HISTOGRAM, syscall_latency_ns, SUM, "ns", "Time in each call.") \
    X(HISTOGRAM, syscall_gap_ns, SUM, "ns", "Time since the thread's previous call.") \
    X(INT, async_requests, SUM, "", "Requests submitted through io_uring or AIO; no file counts them.") \
    X(OPTIONAL, latency_trend, trend, "", "Of the mean time in a call.") \
    X(OPTIONAL, gap_trend, trend, "", "Of the mean time between calls.") \
    X(OPTIONAL, throughput_trend, trend, "", "Of the bytes read and written.")

#define HOOK_QUALITY_COLUMNS(X) \
    X(SECONDS, hooks_wanted, SUM, "s", "Time for which syscall hooks were wanted, over all nodes.") \
    X(SECONDS, hooks_attached, SUM, "s", "The part of it for which they were attached.") \
    X(REAL, syscall_coverage, DERIVED, "", \
      "Their ratio. Below 1, figures for files and syscalls are lower bounds.") \
    X(WORDS, coverage_causes, SUM, "", "Why the hooks were detached.") \
    X(WORDS, uncounted_io, SUM, "", \
      "Ways of moving file data that were used, and whose bytes are in no figure: mapped, io_uring, aio.") \
    X(INT, call_overhead_ns, MAX, "ns", "What a call takes to enter and leave the kernel, on top of its latency.") \
    X(REAL, overhead_percent, MAX, "%", "The estimated slowdown, on the worst node.")

#define CALL_STATS_COLUMNS(X) \
    X(INT, count, SUM, "", "Calls.") \
    X(INT, errors, SUM, "", "Those that failed.") \
    X(INT, read_bytes, SUM, "B", "Bytes that they read.") \
    X(INT, write_bytes, SUM, "B", "Bytes that they wrote.") \
    X(INT, mapped_bytes, SUM, "B", "Bytes that they mapped.") \
    X(HISTOGRAM, latency_ns, SUM, "ns", "Time in each.") \
    X(HISTOGRAM, gap_ns, SUM, "ns", "Time since the thread's previous call.")

#define SYSCALL_COLUMNS(X) \
    X(TEXT, name, KEY, "", "The system call.") \
    X(TEXT, family, SAME, "", "Its family.") \
    X(INLINE, stats, call_stats, "", "")

#define SYSCALL_FAMILY_COLUMNS(X) \
    X(TEXT, family, KEY, "", "The family.") \
    X(INLINE, stats, call_stats, "", "")

#define SYSCALL_ERROR_COLUMNS(X) \
    X(TEXT, name, KEY, "", "The system call.") \
    X(TEXT, error, KEY, "", "The errno's name.") \
    X(INT, count, SUM, "", "Calls that failed with it.")
// clang-format on

DECLARE_RECORD(syscall_counters, SYSCALL_COUNTER_COLUMNS);
DECLARE_RECORD(trend, TREND_COLUMNS);
DECLARE_RECORD(syscall_totals, SYSCALL_TOTALS_COLUMNS);
DECLARE_RECORD(hook_quality, HOOK_QUALITY_COLUMNS);
DECLARE_RECORD(call_stats, CALL_STATS_COLUMNS);
DECLARE_ROW(syscall_row, SYSCALL_COLUMNS);
DECLARE_ROW(syscall_family_row, SYSCALL_FAMILY_COLUMNS);
DECLARE_ROW(syscall_error_row, SYSCALL_ERROR_COLUMNS);

#define SYSCALL_TABLES(X)                   \
    X(syscalls, syscall_row)                \
    X(syscall_families, syscall_family_row) \
    X(errnos, syscall_error_row)

/* Adds "mapped", "io_uring" or "aio" to `uncounted_io`, and its sentence to the blind spots. */
void profile_note_uncounted(struct profile *profile, const char *way);
