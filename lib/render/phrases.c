#include "lib/render/phrases.h"

#include <math.h>

#include "lib/render/caveats.h"
#include "lib/render/ending.h"
#include "lib/render/field.h"
#include "lib/render/time_shares.h"
#include "lib/util/text.h"
#include "lib/util/units.h"

/* An MPI job sends this much over TCP for each rank just to start. */
#define START_UP_BYTES 64e3

/* Goes before each item of a list that began when the buffer was `start` long. */
static void separate(struct buffer *out, size_t start, const char *separator)
{
    buffer_puts(out, out->length > start ? separator : "");
}

static void list_count(struct buffer *out, size_t start, int64_t count, const char *noun)
{
    if (!known(count))
        return;
    separate(out, start, ", ");
    buffer_printf(out, "%s %s%s", units_count((double)count).text, noun,
                  units_plural((double)count));
}

static void list_bytes(struct buffer *out, size_t start, int64_t bytes, const char *what)
{
    if (!known(bytes))
        return;
    separate(out, start, ", ");
    buffer_printf(out, "%s %s", units_bytes((double)bytes).text, what);
}

void phrase_job_id(const struct profile *profile, struct buffer *out)
{
    const struct job *job = &profile->job;

    if (!known(job->id))
        return;
    if (known(job->array_job_id) && known(job->array_task_id))
        buffer_printf(out, "%lld_%lld", (long long)job->array_job_id,
                      (long long)job->array_task_id);
    else if (known(job->het_job_id) && known(job->het_offset))
        buffer_printf(out, "%lld+%lld", (long long)job->het_job_id, (long long)job->het_offset);
    else
        buffer_printf(out, "%lld", (long long)job->id);
    if (job->step)
        buffer_printf(out, ".%s", job->step);
}

void phrase_title(const struct profile *profile, struct buffer *out)
{
    const struct job *job = &profile->job;
    struct buffer ending = {0};
    size_t start = out->length;

    phrase_job_id(profile, out);
    separate(out, start, "  ");
    buffer_puts(out, job->name ? job->name : "(unnamed)");
    buffer_puts(out, "  ");

    start = out->length;
    if (job->task_count > 0)
        list_count(out, start, job->task_count, "rank");
    if (job->node_count > 0) {
        separate(out, start, " on ");
        list_count(out, out->length, job->node_count, "node");
    }
    if (known(profile_duration_us(profile))) {
        separate(out, start, ", ");
        buffer_puts(out, job->suspended_us > 0 ? "ran " : "");
        buffer_puts(out, units_us((double)profile_duration_us(profile)).text);
        buffer_puts(out, text_equal(profile->state, "running") ? " so far" : "");
        if (job->suspended_us > 0)
            buffer_printf(out, ", suspended %s", units_us((double)job->suspended_us).text);
    }
    phrase_ending(profile, &ending);
    if (ending.length) {
        separate(out, start, ", ");
        buffer_puts(out, ending.data);
    }
    buffer_free(&ending);
}

/* Each component of a heterogeneous job has a profile of its own. */
static void list_components(const struct job *job, struct buffer *out)
{
    if (job->het_size > 1 && known(job->het_job_id))
        buffer_printf(out, ", one of %lld components (%lld+0 to %lld+%lld)",
                      (long long)job->het_size, (long long)job->het_job_id,
                      (long long)job->het_job_id, (long long)job->het_size - 1);
}

void phrase_origin(const struct profile *profile, struct buffer *out)
{
    const struct job *job = &profile->job;
    size_t start = out->length;

    if (!job->user)
        return;
    buffer_puts(out, job->user);
    if (known(job->start_us)) {
        buffer_puts(out, ", started ");
        time_append_human(job->start_us, out);
    }
    if (job->partition)
        buffer_printf(out, ", partition %s", job->partition);
    if (table_count(&profile->steps) > 1)
        list_count(out, start, (int64_t)table_count(&profile->steps), "step");
    list_components(job, out);
}

static void append_split(const struct time_split *time, struct buffer *out)
{
    struct time_share shares[TIME_SHARES];
    size_t start = out->length;
    double other = 0;

    time_shares_of(time, shares);
    for (int i = 0; i < TIME_SHARES; i++) {
        if (shares[i].fraction >= (i == 0 ? 0 : LEAST_SHARE)) {
            separate(out, start, " | ");
            buffer_printf(out, "%s %s", shares[i].label, units_percent(shares[i].fraction).text);
        } else if (shares[i].fraction > 0) {
            other += shares[i].fraction;
        }
    }
    if (other >= 0.005)
        buffer_printf(out, " | other %s", units_percent(other).text);
}

void phrase_time(const struct profile *profile, struct buffer *out)
{
    append_split(&profile->totals.time, out);
}

void phrase_scripts(const struct profile *profile, struct buffer *out)
{
    struct time_split time;

    record_init(time_split_columns, &time);
    TABLE_FOR_EACH (const struct script_row, script, &profile->scripts)
        record_merge(time_split_columns, &time, &script->time);

    double own_us = (double)time_split_total_us(&time);
    double all_us = (double)time_split_total_us(&profile->totals.time);
    if (!profile->ranks.rows || own_us <= 0 || all_us <= 0 || own_us < LEAST_SHARE * all_us)
        return;
    buffer_printf(out, "%s of this is the script's own commands: ",
                  units_percent(fmin(own_us / all_us, 1)).text);
    append_split(&time, out);
}

static void phrase_memory(const struct profile *profile, size_t start, struct buffer *out)
{
    const struct table *nodes =
        profile->node_outliers.rows ? &profile->node_outliers : &profile->nodes;
    const struct node_row *fullest = NULL;
    int64_t largest = profile->totals.counters.usage.max_rss_bytes;

    TABLE_FOR_EACH (const struct node_row, node, nodes)
        if (node->stats.step.peak_memory_bytes >
            (fullest ? fullest->stats.step.peak_memory_bytes : 0))
            fullest = node;
    if (!fullest && largest <= 0)
        return;
    separate(out, start, "; ");
    if (!fullest) {
        buffer_printf(out, "largest process %s", units_bytes((double)largest).text);
        return;
    }
    buffer_printf(out, "peak memory %s",
                  units_bytes((double)fullest->stats.step.peak_memory_bytes).text);
    if (fullest->memory_bytes > 0)
        buffer_printf(out, " of %s", units_bytes((double)fullest->memory_bytes).text);
    if (fullest->node && profile->job.node_count > 1)
        buffer_printf(out, " on %s", fullest->node);
    if (largest > fullest->stats.step.peak_memory_bytes)
        buffer_printf(
            out, "; largest process %s, counting libraries and mapped files that need no --mem",
            units_bytes((double)largest).text);
}

void phrase_cpu_and_memory(const struct profile *profile, struct buffer *out)
{
    double cpu_us = (double)counters_cpu_us(&profile->totals.counters);
    double given_us =
        (double)or_zero(profile_duration_us(profile)) * (double)or_zero(profile->job.cpus);
    size_t start = out->length;

    if (cpu_us >= 0)
        buffer_printf(out, "%s of CPU time", units_us(cpu_us).text);
    if (cpu_us >= 0 && given_us > 0) {
        buffer_printf(out, ", %s of ", units_percent(cpu_us / given_us).text);
        list_count(out, out->length, profile->job.cpus, "CPU");
    }
    phrase_memory(profile, start, out);
}

void phrase_network(const struct profile *profile, struct buffer *out)
{
    const struct net_counters *net = &profile->totals.counters.net;
    size_t start = out->length;
    bool one_figure =
        known(profile->totals.packets) || text_equal(units_bytes((double)net->tcp_tx_bytes).text,
                                                     units_bytes((double)net->tcp_rx_bytes).text);

    list_bytes(out, start, net->tcp_tx_bytes,
               one_figure || !known(net->tcp_rx_bytes) ? "over TCP" : "sent");
    if (!one_figure)
        list_bytes(out, start, net->tcp_rx_bytes, "received over TCP");
    list_count(out, start, profile->totals.packets, "packet");
    list_count(out, start, profile->totals.connections, "connection");
    list_count(out, start, net->retransmits, "retransmit");
}

void phrase_connections(const struct profile *profile, struct buffer *out)
{
    const struct net_counters *net = &profile->totals.counters.net;
    size_t start = out->length;

    if (net->connects <= 0 && net->accepts <= 0 && net->closes <= 0 &&
        net->connect_latency_ns.count <= 0)
        return;
    list_count(out, start, net->connects, "connect");
    if (net->failed_connects > 0)
        buffer_printf(out, " (%s failed)", units_count((double)net->failed_connects).text);
    list_count(out, start, net->accepts, "accept");
    if (!known(net->connects))
        list_count(out, start, net->closes, "close");
    if (net->open_connections > 0)
        buffer_printf(out, ", %s still open", units_count((double)net->open_connections).text);
    if (net->connect_latency_ns.count > 0) {
        separate(out, start, ", ");
        buffer_printf(out, "mean handshake %s",
                      units_ns(histogram_mean(&net->connect_latency_ns)).text);
    }
    if (net->lifetime_ns.count > 0) {
        separate(out, start, ", ");
        buffer_printf(out, "mean lifetime %s", units_ns(histogram_mean(&net->lifetime_ns)).text);
    }
}

void phrase_non_tcp_transport(const struct profile *profile, struct buffer *out)
{
    double ranks = (double)profile->job.task_count;
    int64_t tcp_bytes = 0, port_bytes = NONE;

    TABLE_FOR_EACH (const struct link_row, link, &profile->links)
        if (text_equal(link->transport, "tcp") && known(link->from_rank) && known(link->to_rank))
            value_add(&tcp_bytes, link->bytes);
    TABLE_FOR_EACH (const struct device_row, device, &profile->devices)
        if (device_is_fabric(device))
            value_add(&port_bytes, device->out_bytes);

    /* Ranks connect when they first talk, so a running job's links may be yet to come. */
    if (text_equal(profile->state, "running"))
        return;

    bool fabric = (double)port_bytes > fmax(10 * (double)tcp_bytes, START_UP_BYTES * ranks);
    if (ranks < 2 || !known(profile->job.id) || !profile_has_layer(profile, "net") ||
        profile->totals.time.mpi_us == 0 || (!fabric && (tcp_bytes > 0 || profile->links.lossy)) ||
        (!fabric && (double)profile->totals.counters.net.tcp_tx_bytes > START_UP_BYTES * ranks))
        return;
    if (fabric)
        buffer_printf(
            out, "MPI uses RDMA, which TCP figures miss; the nodes' ports sent %s (node-wide).",
            units_bytes((double)port_bytes).text);
    else
        buffer_printf(out, "No TCP between the ranks: MPI messages go through shared memory%s.",
                      profile->job.node_count > 1 ? " or RDMA" : "");
}

static void list_traced_bytes(const struct profile *profile, struct buffer *out, size_t start,
                              int64_t bytes, const char *what)
{
    if (!known(bytes))
        return;
    separate(out, start, ", ");
    buffer_puts(out, profile_missed_calls(profile) ? "at least " : "");
    list_bytes(out, out->length, bytes, what);
}

static void qualify_bytes(const struct profile *profile, struct buffer *out, size_t start)
{
    if (!profile->quality.hooks.uncounted_io.count || out->length == start)
        return;
    buffer_puts(out, " (not counting ");
    profile_list_uncounted(profile, out);
    buffer_puts(out, ")");
}

void phrase_files(const struct profile *profile, struct buffer *out)
{
    const struct counters *totals = &profile->totals.counters;
    int64_t files = (int64_t)table_count(&profile->files);
    size_t start = out->length;

    if (!known(totals->io.file_read_bytes) && !known(totals->io.file_write_bytes)) {
        list_bytes(out, start, totals->usage.read_bytes, "read");
        list_bytes(out, start, totals->usage.write_bytes, "written");
        separate(out, start, ", pipes and sockets included");
        qualify_bytes(profile, out, start);
        return;
    }
    list_traced_bytes(profile, out, start, totals->io.file_read_bytes, "read");
    list_traced_bytes(profile, out, start, totals->io.file_write_bytes, "written");
    qualify_bytes(profile, out, start);
    if (table_other(&profile->files))
        buffer_printf(out, ", over %s files", units_count((double)files - 1).text);
    else if (files > 0)
        list_count(out, start, files, "file");
}

void phrase_syscalls(const struct profile *profile, struct buffer *out)
{
    const struct syscall_counters *calls = &profile->totals.counters.calls;
    const struct syscall_row *commonest = (const struct syscall_row *)profile->syscalls.rows;
    int64_t listed = 0; /* a running job's table is older than its totals */

    TABLE_FOR_EACH (const struct syscall_row, call, &profile->syscalls)
        value_add(&listed, call->stats.count);
    if (!known(calls->syscalls))
        return;
    buffer_puts(out, profile_missed_calls(profile) ? "at least " : "");
    list_count(out, out->length, calls->syscalls, "call");
    if (known(calls->syscall_errors))
        buffer_printf(out, ", %s failed", units_count((double)calls->syscall_errors).text);
    if (commonest && commonest->name && listed > 0)
        buffer_printf(out, "; %s of them %s",
                      units_percent((double)commonest->stats.count / (double)listed).text,
                      commonest->name);
}

void phrase_overhead(const struct profile *profile, struct buffer *out)
{
    double percent = profile->quality.hooks.overhead_percent;

    if (percent >= 0.1)
        buffer_printf(out, "Profiling slowed the job by an estimated %.1f%%.", percent);
    else if (percent >= 0)
        buffer_puts(out, "Profiling slowed the job by an estimated 0.1% or less.");
}
