/* Takes calls back out of the file figures when their path turns out to be no file. A FIFO's open
 * waits for the other end, and only a later stat shows that this was not slow storage. */
#include <stdlib.h>
#include <utlist.h>

#include "lib/import/origin.h"
#include "lib/import/strace/trace.h"
#include "lib/util/alloc.h"

static int64_t start_us_of(const struct process *process)
{
    return known(process->start_ns) ? process->start_ns / 1000 : NONE;
}

void refund_note(struct traced_file *file, const struct process *process, int64_t duration_ns)
{
    struct receipt *receipt = file->receipts;

    if (!file->use || file->use->reads > 0 || file->use->writes > 0)
        return;
    if (!receipt || receipt->pid != process->pid || receipt->second != process->second ||
        receipt->start_us != start_us_of(process)) {
        receipt = xcalloc(1, sizeof *receipt);
        receipt->pid = process->pid;
        receipt->rank = process->rank;
        receipt->start_us = start_us_of(process);
        receipt->second = process->second;
        LL_PREPEND(file->receipts, receipt);
    }
    receipt->calls++;
    value_add(&receipt->time_ns, duration_ns);
}

static void take(int64_t *value, int64_t amount)
{
    if (known(*value))
        *value = *value > amount ? *value - amount : 0;
}

static void take_from_counters(struct counters *counters, const struct receipt *receipt)
{
    take(&counters->io.file_calls, receipt->calls);
    take(&counters->io.file_time_ns, receipt->time_ns);
}

static void take_from_series(struct series *series, int64_t second, int64_t amount)
{
    if (!series || series->length == 0 || !known(second) || second < series->start_s)
        return;

    int64_t slot = (second - series->start_s) / series->width_s;
    if (slot < series->length)
        take(&series->values[slot], amount);
}

/* A process may learn its pid and its rank after the call. */
static struct process_row *payer_of(struct profile *profile, const struct receipt *receipt)
{
    struct process_row *other = NULL;

    TABLE_FOR_EACH (struct process_row, row, &profile->processes) {
        if (row->row.other)
            other = row;
        else if (row->start_us == receipt->start_us &&
                 (known(receipt->pid) ? row->pid == receipt->pid
                                      : !known(receipt->rank) || row->rank == receipt->rank))
            return row;
    }
    return other;
}

static void refund(struct trace *trace, const struct receipt *receipt)
{
    struct profile *profile = trace->profile;
    struct process_row *process = payer_of(profile, receipt);
    struct rank_row key = {
        .launch = IMPORT_LAUNCH,
        .rank = process && !process->row.other ? process->rank : receipt->rank,
    };
    struct rank_row *rank = table_find(&profile->ranks, &key);

    take_from_counters(&profile->totals.counters, receipt);
    if (process)
        take_from_counters(&process->counters, receipt);
    if (rank)
        take_from_counters(&rank->counters, receipt);
    take_from_series(trace->job_series[METRIC_FILE_CALLS], receipt->second, receipt->calls);
    take_from_series(trace->job_series[METRIC_FILE_TIME_NS], receipt->second, receipt->time_ns);
}

void refund_all(struct trace *trace)
{
    struct receipt *receipt, *next;

    LL_FOREACH_SAFE (trace->files.refunds, receipt, next) {
        refund(trace, receipt);
        free(receipt);
    }
    trace->files.refunds = NULL;
}
