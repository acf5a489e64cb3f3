/* Moves what the replay has counted into the profile. */
#include <utlist.h>

#include "lib/import/origin.h"
#include "lib/import/strace/trace.h"
#include "lib/import/timeline.h"
#include "lib/util/clock.h"
#include "lib/util/syscall_table.h"
#include "lib/util/text.h"

#define COUNTER(member) offsetof(struct counters, member)
#define NO_COUNTER SIZE_MAX

/* More than this through the standard streams is data rather than messages. */
enum {
    MAX_MESSAGE_BYTES = 64 << 10
};

/* Who has a series of a metric, besides the job. */
enum {
    BY_NODE = 1 << 0,
    BY_RANK = 1 << 1,
};

static const struct {
    const char *name;
    size_t counter;
    int series;
} metrics[METRIC_COUNT] = {
    [METRIC_FILE_READ_BYTES] = {"file_read_bytes", COUNTER(io.file_read_bytes), BY_NODE | BY_RANK},
    [METRIC_FILE_WRITE_BYTES] = {"file_write_bytes", COUNTER(io.file_write_bytes),
                                 BY_NODE | BY_RANK},
    [METRIC_FILE_CALLS] = {"file_calls", COUNTER(io.file_calls), 0},
    [METRIC_FILE_TIME_NS] = {"file_time_ns", COUNTER(io.file_time_ns), 0},
    [METRIC_READ_BYTES] = {"read_bytes", COUNTER(usage.read_bytes), BY_NODE},
    [METRIC_WRITE_BYTES] = {"write_bytes", COUNTER(usage.write_bytes), BY_NODE},
    [METRIC_TCP_TX_BYTES] = {"tcp_tx_bytes", COUNTER(net.tcp_tx_bytes), BY_NODE},
    [METRIC_TCP_RX_BYTES] = {"tcp_rx_bytes", COUNTER(net.tcp_rx_bytes), BY_NODE},
    [METRIC_SYSCALLS] = {"syscalls", COUNTER(calls.syscalls), 0},
    [METRIC_SYSCALL_LATENCY_NS] = {"syscall_latency_ns", NO_COUNTER, 0},
    [METRIC_SYSCALL_GAP_NS] = {"syscall_gap_ns", NO_COUNTER, 0},
};

static int64_t to_us(int64_t ns)
{
    return known(ns) ? ns / 1000 : NONE;
}

static void add_to_series(struct trace *trace, const struct process *process, enum metric metric)
{
    int64_t time_us = process->second * US_PER_S, amount = process->amounts[metric];
    const char *name = metrics[metric].name;

    trace->job_series[metric] =
        trace->job_series[metric] ?: profile_job_series(trace->profile, name);
    series_add(trace->job_series[metric], time_us, amount);
    if (trace->node && (metrics[metric].series & BY_NODE))
        series_add(profile_node_series(trace->profile, trace->node, name), time_us, amount);
    if (known(process->rank) && (metrics[metric].series & BY_RANK))
        series_add(profile_rank_series(trace->profile, IMPORT_LAUNCH, process->rank, name), time_us,
                   amount);
}

void flush_amounts(struct trace *trace, struct process *process)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (process->amounts[metric] == 0)
            continue;
        if (metrics[metric].counter != NO_COUNTER)
            value_add((int64_t *)((char *)&process->counters + metrics[metric].counter),
                      process->amounts[metric]);
        if (known(process->second))
            add_to_series(trace, process, metric);
        process->amounts[metric] = 0;
    }
}

static void add_to_rank(struct trace *trace, const struct process *process)
{
    struct rank_row *rank = origin_rank(trace->profile, trace->node, process->rank);

    if (process->counters.calls.syscalls > rank->counters.calls.syscalls && process->comm[0])
        text_set(&rank->comm, process->comm);
    rank->start_us = value_min(rank->start_us, to_us(process->start_ns));
    rank->end_us = value_max(rank->end_us, to_us(process->end_ns));
    record_merge(counters_columns, &rank->counters, &process->counters);
}

void flush_process(struct trace *trace, struct process *process)
{
    struct profile *profile = trace->profile;

    flush_amounts(trace, process);
    timeline_cover(profile, to_us(process->start_ns), to_us(process->end_ns));
    if (!known(process->counters.calls.syscalls))
        return;
    process->counters.usage.process_count = 1;

    struct process_row *row =
        profile_processes(profile, &(struct process_row){
                                       .node = trace->node,
                                       .pid = process->pid,
                                       .comm = process->comm[0] ? process->comm : NULL,
                                       .start_us = to_us(process->start_ns),
                                   });
    row->end_us = to_us(process->end_ns);
    row->parent_pid = process->parent_pid;
    row->rank = process->rank;
    text_set(&row->launch, origin_launch(process->rank));
    record_merge(counters_columns, &row->counters, &process->counters);
    record_merge(counters_columns, &profile->totals.counters, &process->counters);
    table_bound(&profile->processes);
    if (known(process->rank))
        add_to_rank(trace, process);
}

void flush_failed_lookup(struct task *task, int64_t duration_ns)
{
    struct profile *profile = task->log->trace->profile;
    struct failed_lookup_row *row = profile_failed_lookups(
        profile,
        &(struct failed_lookup_row){.path = task->path.data, .error = task->untimed.lookup_error});

    value_add(&row->count, 1);
    value_add(&row->time_ns, duration_ns);
    table_bound(&profile->failed_lookups);
}

static void flush_calls(struct trace *trace)
{
    struct profile *profile = trace->profile;
    struct syscall_totals *totals = &profile->totals.calls;
    struct call_error *error;

    for (struct call_type *type = trace->types.by_name; type; type = type->hh.next) {
        if (type->stats.count == 0)
            continue;
        struct syscall_row *row =
            profile_syscalls(profile, &(struct syscall_row){.name = type->name});

        text_set(&row->family, syscall_family(type->name));
        row->stats = type->stats;
        value_add(&totals->mapped_bytes, type->stats.mapped_bytes);
        histogram_merge(&totals->syscall_latency_ns, &type->stats.latency_ns);
        histogram_merge(&totals->syscall_gap_ns, &type->stats.gap_ns);
        LL_FOREACH (type->errors, error) {
            struct syscall_error_row key = {.name = type->name, .error = error->name};

            value_add(&profile_errnos(profile, &key)->count, error->count);
        }
    }
}

/* A log recorded with -e trace= may hold no transfers or sockets, and then says nothing of them. */
static void zero_measured(const struct trace *trace, struct counters *counters)
{
    struct net_counters *net = &counters->net;

    record_zero(syscall_counters_columns, &counters->calls);
    value_add(&counters->io.file_calls, 0);
    value_add(&counters->io.file_time_ns, trace->files.timed ? 0 : NONE);
    if (trace->saw_transfers) {
        value_add(&counters->usage.read_bytes, 0);
        value_add(&counters->usage.write_bytes, 0);
        value_add(&counters->io.file_read_bytes, 0);
        value_add(&counters->io.file_write_bytes, 0);
    }
    if (trace->saw_tcp) {
        value_add(&net->tcp_tx_bytes, 0);
        value_add(&net->tcp_rx_bytes, 0);
        value_add(&net->accepts, 0);
        value_add(&net->connects, 0);
        value_add(&net->failed_connects, 0);
    }
}

static void forget_transfers(struct file_use *use)
{
    use->reads = use->writes = use->read_bytes = use->write_bytes = use->reread_bytes = NONE;
    use->consecutive = use->sequential = use->random = use->misaligned = NONE;
    use->read_sizes = use->write_sizes = HISTOGRAM_NULL;
    use->read_latency_ns = use->write_latency_ns = HISTOGRAM_NULL;
}

/* A log does not say which options of strace left calls out of it. */
static const char *describe_filter(const struct trace *trace)
{
    const struct syscall_counters *calls = &trace->profile->totals.counters.calls;

    if (calls->syscalls > 0 && calls->syscall_errors == calls->syscalls)
        return "Every call in the log failed, as under strace -Z: what succeeded is missing.";
    if (!call_types_seem_unfiltered(&trace->types))
        return "The log seems to hold only some of the program's calls, as under strace -e trace=, "
               "-P or -p: the figures cover only those.";
    if (calls->syscall_errors == 0)
        return "No call in the log failed, as under strace -z: failures may be missing.";
    return NULL;
}

static void add_blind_spots(const struct trace *trace)
{
    struct words *blind_spots = &trace->profile->quality.blind_spots;
    const char *filter = describe_filter(trace);

    if (filter)
        words_add(blind_spots, filter);
    if (trace->files.timed)
        words_add(blind_spots,
                  "strace slows every call, so short calls seem longer than they are.");
    if (trace->estimated_times)
        words_add(blind_spots, "Without strace -T, a call is timed up to the next line, and so "
                               "includes the work after it.");
    if (trace->stream_bytes > MAX_MESSAGE_BYTES)
        words_add(blind_spots, "Much data went through standard streams that were open before the "
                               "log began, and is in no file's figures; strace -y names them.");
}

void flush_trace(struct trace *trace)
{
    struct profile *profile = trace->profile;

    trace->saw_tcp |= call_types_seem_unfiltered(&trace->types); /* no socket is missing */
    files_finish(&trace->files);
    corrections_apply(trace);
    flush_calls(trace);
    zero_measured(trace, &profile->totals.counters);
    TABLE_FOR_EACH (struct process_row, process, &profile->processes)
        zero_measured(trace, &process->counters);
    TABLE_FOR_EACH (struct rank_row, rank, &profile->ranks)
        zero_measured(trace, &rank->counters);
    if (!trace->saw_transfers) {
        TABLE_FOR_EACH (struct file_row, file, &profile->files)
            forget_transfers(&file->use);
        TABLE_FOR_EACH (struct directory_row, directory, &profile->directories)
            forget_transfers(&directory->use);
    }
    origin_add_totals(profile, trace->node, NONE);
    origin_layers(profile, (const char *[]){"io", "syscalls", trace->saw_tcp ? "net" : NULL, NULL});
    value_add(&profile->quality.skipped_calls, 0);
    add_blind_spots(trace);
}
