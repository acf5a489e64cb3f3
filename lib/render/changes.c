#include "lib/render/changes.h"

#include <math.h>

#include "lib/findings/call_kind.h"
#include "lib/render/caveats.h"
#include "lib/render/time_shares.h"
#include "lib/util/alloc.h"
#include "lib/util/syscall_table.h"
#include "lib/util/text.h"

DEFINE_RECORD(change_row, CHANGE_COLUMNS);

/* A change in the number of calls counts for this many nanoseconds where a log has no times. */
#define UNTIMED_CALL_NS 1e-3

static double change_weight(const void *row)
{
    const struct change_row *change = row;

    if (known(change->a_ns) && known(change->b_ns))
        return fabs((double)(change->b_ns - change->a_ns));
    return fabs((double)(change->b_calls - change->a_calls)) * UNTIMED_CALL_NS;
}

static const struct table_spec changes_spec = {
    .name = "changes",
    ROWS_OF(change_row),
    .weight = change_weight,
    .heaviest_first = true,
};

/* One run's figures go into its side of the table. */
struct compared_run {
    struct table *changes;
    const struct profile *own, *other;
    bool is_b;
};

static void record(const struct compared_run *run, const char *kind, const char *name,
                   int64_t calls, int64_t ns)
{
    struct change_row *change =
        table_row(run->changes, &(struct change_row){.kind = kind, .name = name});

    value_add(run->is_b ? &change->b_calls : &change->a_calls, calls);
    value_add(run->is_b ? &change->b_ns : &change->a_ns, ns);
}

/* Splits the time of the average rank in the same proportions as the time of all ranks. */
static void record_time(const struct compared_run *run)
{
    struct time_share own[TIME_SHARES], other[TIME_SHARES];
    double wall_ns = 1000 * (double)profile_duration_us(run->own);
    double ranks = (double)value_max(run->own->job.task_count, 1);
    double rank_ns = 1000 * (double)time_split_total_us(&run->own->totals.time) / ranks;

    time_shares_of(&run->own->totals.time, own);
    time_shares_of(&run->other->totals.time, other);
    if ((table_count(&run->own->launches) > 1 || run->own->scripts.rows) && wall_ns > 0)
        rank_ns = wall_ns;
    for (int i = 0; i < TIME_SHARES; i++)
        if (own[i].fraction >= 0 && other[i].fraction >= 0)
            record(run, "time", own[i].label, NONE,
                   (int64_t)fmin(own[i].fraction * rank_ns, 0x1p62));
}

static void record_file(const struct compared_run *run, const char *path,
                        const struct file_use *use)
{
    static const char *const phrases[CALL_KINDS] = {"reads of", "writes to", "metadata of",
                                                    "syncs of"};

    for (int kind = 0; kind < CALL_KINDS; kind++) {
        int64_t calls = file_use_kind_calls(use, kind);
        char *name = xasprintf("%s %s", phrases[kind], path);

        if (calls > 0)
            record(run, "file", name, calls,
                   file_use_time_ns(use) > 0 ? (int64_t)fmin(file_use_kind_ns(use, kind), 0x1p62)
                                             : NONE);
        free(name);
    }
}

/* Output is often named after the job, so files that only one run has are compared as one. */
static const char *name_of(const struct file_row *file, const struct words *others)
{
    if (file->path && !file_is_data(file))
        return "software and system files";
    return file->path && words_contain(others, file->path) ? file->path : "other files";
}

static void record_files(const struct compared_run *run)
{
    struct words others = {0};

    TABLE_FOR_EACH (const struct file_row, file, &run->other->files)
        if (file->path)
            words_add(&others, file->path);
    TABLE_FOR_EACH (const struct file_row, file, &run->own->files)
        record_file(run, name_of(file, &others), &file->use);
    words_clear(&others);
}

static bool both_measured(const struct compared_run *run, const char *layer)
{
    return profile_has_layer(run->own, layer) && profile_has_layer(run->other, layer);
}

static int64_t time_if_timed(const struct histogram *ns)
{
    return ns->count > 0 ? histogram_sum(ns) : NONE;
}

/* Idle threads and parents sit in these calls for as long as the run lasts, so their length is a
 * result of a slower run and never its cause. */
static bool is_idle_wait(const char *call)
{
    return text_in_list(syscall_family(call), "poll sleep lock") ||
           text_in_list(call, "wait4 waitid waitpid rt_sigtimedwait rt_sigtimedwait_time64 "
                              "rt_sigsuspend sigsuspend accept accept4 msgrcv mq_timedreceive "
                              "ppoll_time64 pselect6_time64 semtimedop_time64");
}

/* Idle waits are listed, as one sum, only if the time layer is missing: that layer separates real
 * waits from idle ones. */
static void record_calls(const struct compared_run *run)
{
    TABLE_FOR_EACH (const struct syscall_row, call, &run->own->syscalls) {
        int64_t ns = time_if_timed(&call->stats.latency_ns);

        if (!call->name)
            continue;
        if (!is_idle_wait(call->name))
            record(run, "syscall", call->name, call->stats.count, ns);
        else if (!both_measured(run, "time") && known(ns) &&
                 run->other->totals.calls.syscall_latency_ns.count > 0)
            record(run, "wait", "for timers, signals and other processes", NONE, ns);
    }
}

static void record_libraries(const struct compared_run *run)
{
    TABLE_FOR_EACH (const struct library_row, library, &run->own->libraries)
        if (library->name && known(library->cpu_us))
            record(run, "library", library->name, NONE,
                   (int64_t)fmin(1000 * (double)library->cpu_us, 0x1p62));
}

static void record_run(const struct compared_run *run)
{
    const struct histogram *handshakes = &run->own->totals.counters.net.connect_latency_ns;

    record_time(run);
    if (both_measured(run, "io"))
        record_files(run);
    if (handshakes->count > 0 && known(run->other->totals.counters.net.connect_latency_ns.count))
        record(run, "network", "TCP handshakes", handshakes->count, histogram_sum(handshakes));
    if (both_measured(run, "syscalls"))
        record_calls(run);
    if (run->other->libraries.rows)
        record_libraries(run);
}

/* Total time is the number of calls times their mean length. The cause of a change is whichever of
 * the two moved further in the same direction. */
static const char *cause_of(const struct change_row *change)
{
    double by_number = log((double)change->b_calls / (double)change->a_calls);
    double by_length = log((double)change->b_ns / (double)change->a_ns) - by_number;
    /* If the smaller count is a lower bound, it may not be the smaller. */
    const char *more = change->a_lower_bound ? "more calls seen" : "more calls";
    const char *fewer = change->b_lower_bound ? "fewer calls seen" : "fewer calls";

    if (!known(change->a_ns) || !known(change->b_ns) || isinf(by_number))
        return by_number > 0 ? more : fewer;
    if (change->b_ns > change->a_ns)
        return by_number >= by_length ? more : "slower calls";
    return by_number <= by_length ? fewer : "faster calls";
}

bool change_is_of_calls(const struct change_row *change)
{
    return known(change->a_calls) || known(change->b_calls);
}

/* Fills in 0 for whatever only the other run did, and names the cause. */
static void complete(struct change_row *change, const struct profile *a, const struct profile *b)
{
    bool is_traced = text_equal(change->kind, "file") || text_equal(change->kind, "syscall");

    change->a_lower_bound = is_traced && profile_missed_calls(a);
    change->b_lower_bound = is_traced && profile_missed_calls(b);
    if (!change_is_of_calls(change)) {
        change->a_ns = or_zero(change->a_ns);
        change->b_ns = or_zero(change->b_ns);
        return;
    }
    if (!known(change->a_calls))
        change->a_calls = change->a_ns = 0;
    if (!known(change->b_calls))
        change->b_calls = change->b_ns = 0;
    text_set(&change->cause, cause_of(change));
}

struct table changes_between(const struct profile *a, const struct profile *b)
{
    struct table changes = {.spec = &changes_spec};

    record_run(&(struct compared_run){&changes, a, b, false});
    record_run(&(struct compared_run){&changes, b, a, true});
    TABLE_FOR_EACH (struct change_row, change, &changes) {
        complete(change, a, b);
        if (change_weight(change) == 0)
            table_remove(&changes, change);
    }
    table_sort(&changes);
    return changes;
}
