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

void corrections_note_call(struct traced_file *file, const struct process *process,
                           int64_t duration_ns)
{
    struct provisional_calls *calls = file->provisional;

    if (!file->use || file->use->reads > 0 || file->use->writes > 0)
        return;
    if (!calls || calls->pid != process->pid || calls->second != process->second ||
        calls->start_us != start_us_of(process)) {
        calls = xcalloc(1, sizeof *calls);
        calls->pid = process->pid;
        calls->rank = process->rank;
        calls->start_us = start_us_of(process);
        calls->second = process->second;
        LL_PREPEND(file->provisional, calls);
    }
    calls->count++;
    value_add(&calls->time_ns, duration_ns);
}

static void subtract(int64_t *value, int64_t amount)
{
    if (known(*value))
        *value = *value > amount ? *value - amount : 0;
}

static void subtract_from_counters(struct counters *counters, const struct provisional_calls *calls)
{
    subtract(&counters->io.file_calls, calls->count);
    subtract(&counters->io.file_time_ns, calls->time_ns);
}

static void subtract_from_series(struct series *series, int64_t second, int64_t amount)
{
    if (!series || series->length == 0 || !known(second) || second < series->start_s)
        return;

    int64_t slot = (second - series->start_s) / series->width_s;
    if (slot < series->length)
        subtract(&series->values[slot], amount);
}

/* A process may learn its pid and its rank after the call. */
static struct process_row *process_row_of(struct profile *profile,
                                          const struct provisional_calls *calls)
{
    struct process_row *other = NULL;

    TABLE_FOR_EACH (struct process_row, row, &profile->processes) {
        if (row->row.other)
            other = row;
        else if (row->start_us == calls->start_us &&
                 (known(calls->pid) ? row->pid == calls->pid
                                    : !known(calls->rank) || row->rank == calls->rank))
            return row;
    }
    return other;
}

static void subtract_calls(struct trace *trace, const struct provisional_calls *calls)
{
    struct profile *profile = trace->profile;
    struct process_row *process = process_row_of(profile, calls);
    struct rank_row key = {
        .launch = IMPORT_LAUNCH,
        .rank = process && !process->row.other ? process->rank : calls->rank,
    };
    struct rank_row *rank = table_find(&profile->ranks, &key);

    subtract_from_counters(&profile->totals.counters, calls);
    if (process)
        subtract_from_counters(&process->counters, calls);
    if (rank)
        subtract_from_counters(&rank->counters, calls);
    subtract_from_series(trace->job_series[METRIC_FILE_CALLS], calls->second, calls->count);
    subtract_from_series(trace->job_series[METRIC_FILE_TIME_NS], calls->second, calls->time_ns);
}

void corrections_apply(struct trace *trace)
{
    struct provisional_calls *calls, *next;

    LL_FOREACH_SAFE (trace->files.miscounted, calls, next) {
        subtract_calls(trace, calls);
        free(calls);
    }
    trace->files.miscounted = NULL;
}
