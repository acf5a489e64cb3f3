#include "lib/render/sections.h"

#include "lib/render/caveats.h"
#include "lib/render/charts.h"
#include "lib/render/concurrency.h"
#include "lib/render/finding_list.h"
#include "lib/render/matrix.h"
#include "lib/render/phrases.h"
#include "lib/render/view.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"
#include "lib/util/units.h"

enum {
    MAX_VIEWS = 5,
    FULL_MATRIX_SIZE = 32,
};

struct section {
    const char *name;
    const char *layer; /* that it needs, if any */
    /* Optional. Writes what comes before the tables. */
    void (*introduce)(const struct profile *profile, struct terminal *terminal);
    struct view views[MAX_VIEWS];
};

static void write_title(const char *title, struct terminal *terminal)
{
    terminal_paragraph(terminal, STYLE_PLAIN, "", 0, STYLE_STRONG, title);
}

static void introduce_findings(const struct profile *profile, struct terminal *terminal)
{
    finding_list_write(profile, FINDINGS_FULL, terminal);
    terminal_end_line(terminal);
}

static void introduce_time(const struct profile *profile, struct terminal *terminal)
{
    if (time_split_total_us(&profile->totals.time) > 0) {
        struct buffer busy = {0};

        write_title("Where the time went, by sampling", terminal);
        chart_time(profile, 0, "", 2, terminal);
        phrase_concurrency(profile, &busy);
        terminal_flush_line(terminal, "", 2, &busy);
        terminal_end_line(terminal);
    }
    chart_timeline(profile, terminal);
}

static void introduce_network(const struct profile *profile, struct terminal *terminal)
{
    void (*const phrases[])(const struct profile *, struct buffer *) = {
        phrase_network, phrase_connections, phrase_quiet_tcp};

    if (!profile_has_layer(profile, "net") && !profile->links.rows)
        return;
    write_title("Network", terminal);
    for (size_t i = 0; i < ARRAY_SIZE(phrases); i++) {
        struct buffer text = {0};

        phrases[i](profile, &text);
        terminal_flush_line(terminal, "", 2, &text);
    }
    matrix_write(profile, FULL_MATRIX_SIZE, 2, terminal);
    terminal_end_line(terminal);
}

static void write_percentiles(const char *label, const struct histogram *ns,
                              struct terminal *terminal)
{
    struct buffer text = {0};

    if (ns->count > 0)
        buffer_printf(
            &text, "mean %s, median %s, 90%% below %s, 99%% below %s, longest %s",
            units_ns(histogram_mean(ns)).text, units_ns((double)histogram_percentile(ns, 50)).text,
            units_ns((double)histogram_percentile(ns, 90)).text,
            units_ns((double)histogram_percentile(ns, 99)).text, units_ns((double)ns->max).text);
    terminal_flush_line(terminal, label, 12, &text);
}

static void list_trend(const char *name, const struct trend *trend, struct buffer *out)
{
    if (trend->direction)
        buffer_printf(out, "%s%s %s (%+.0f%%)", out->length ? ", " : "", name, trend->direction,
                      trend->percent);
}

static void write_trends(const struct syscall_totals *calls, struct terminal *terminal)
{
    struct buffer text = {0};

    list_trend("latency", &calls->latency_trend, &text);
    list_trend("gaps", &calls->gap_trend, &text);
    list_trend("throughput", &calls->throughput_trend, &text);
    buffer_puts(&text, text.length ? "; the last 20 slots of time against the 20 before"
                                   : "none: that takes over 40 s of timed calls");
    terminal_flush_line(terminal, "  trends", 12, &text);
}

static void introduce_syscalls(const struct profile *profile, struct terminal *terminal)
{
    struct buffer text = {0};

    if (!profile->syscalls.rows)
        return;
    write_title("System calls", terminal);
    phrase_syscalls(profile, &text);
    terminal_flush_line(terminal, "", 2, &text);
    write_percentiles("  latency", &profile->totals.calls.syscall_latency_ns, terminal);
    write_percentiles("  gaps", &profile->totals.calls.syscall_gap_ns, terminal);
    write_trends(&profile->totals.calls, terminal);
    terminal_end_line(terminal);
}

static bool uses_tcp(const void *row)
{
    const struct net_counters *net = &((const struct process_row *)row)->counters.net;

    return net->tcp_events > 0 || net->connects > 0 || net->accepts > 0 || net->tcp_tx_bytes > 0 ||
           net->tcp_rx_bytes > 0;
}

static bool is_open(const void *row)
{
    return ((const struct connection_row *)row)->open > 0;
}

static bool is_closed(const void *row)
{
    return !is_open(row);
}

static bool has_node_figures(const void *row)
{
    return known(((const struct node_row *)row)->stats.node_wide.elapsed_us);
}

static bool has_transfers(const void *row)
{
    const struct file_use *use = &((const struct file_row *)row)->use;

    return use->read_bytes > 0 || use->write_bytes > 0;
}

#define SPLIT_VIEW                                                                            \
    "compute=time.compute_s|MPI=time.mpi_s|file I/O=time.file_io_s|CPU wait=time.cpu_wait_s|" \
    "sleep=time.sleep_s|network=time.network_s|kernel=time.kernel_s|GPU wait=time.gpu_wait_s"
#define RANK_VIEW                                                           \
    "rank=rank|launch=launch|node=node|" SPLIT_VIEW "|user CPU=cpu_user_s|" \
    "memory=max_rss_bytes|CPUs=cpu_list|threads=threads|sent=tcp_tx_bytes|" \
    "file read=file_read_bytes|file written=file_write_bytes|ranks=members"
#define NODE_VIEW                                                                            \
    "node=node|CPUs=cpus|user CPU=cpu_user_s|system CPU=cpu_system_s|"                       \
    "peak memory=peak_memory_bytes|of=memory_bytes|sent=tcp_tx_bytes|received=tcp_rx_bytes|" \
    "retransmits=retransmits|read=read_bytes|written=write_bytes|throttled=throttled_s|"     \
    "OOM kills=oom_kills"
#define USE_VIEW                                                                          \
    "read=read_bytes|written=write_bytes|reads=reads|writes=writes|opens=opens|"          \
    "read time=read_latency_ns.sum|write time=write_latency_ns.sum|metadata=metadata_ns|" \
    "sync time=sync_ns|read rate=read_bytes_per_s|write rate=write_bytes_per_s"
#define SIZES_VIEW(of)                                                                 \
    "mount=mount|to 100 B=" of ".to_100B|1 KiB=" of ".to_1KiB|10 KiB=" of ".to_10KiB|" \
    "100 KiB=" of ".to_100KiB|1 MiB=" of ".to_1MiB|4 MiB=" of ".to_4MiB|10 MiB=" of    \
    ".to_10MiB|100 MiB=" of ".to_100MiB|1 GiB=" of ".to_1GiB|more=" of ".over_1GiB"
#define CONNECTION_VIEW                                                                  \
    "local=local|remote=remote|sent=tx_bytes|received=rx_bytes|retransmits=retransmits|" \
    "lifetime=lifetime_ns|handshake=connect_latency_ns|process=comm|pid=pid|rank=rank|node=node"
#define CALL_VIEW                                                                             \
    "calls=count|errors=errors|time=latency_ns.sum|median=latency_ns.p50|p90=latency_ns.p90|" \
    "p99=latency_ns.p99|longest=latency_ns.max|median gap=gap_ns.p50|read=read_bytes|"        \
    "written=write_bytes|mapped=mapped_bytes"

// clang-format off
static const struct section sections[] = {
    {"findings", NULL, introduce_findings, {{0}}},
    {"steps", NULL, NULL, {
        {"steps", "Steps",
         "step=step|name=name|outcome=outcome|signal=signal|failed rank=failed_rank|exit code=exit_code|"
         "nodes=node_count|tasks=task_count|start=start|end=end|profile=state", NULL}}},
    {"time", "time", introduce_time, {
        {"launches", "Launches, and the time of one rank in each",
         "launch=launch|program=program|ranks=size|least compute=compute_ns.min|"
         "mean=compute_ns.mean|most=compute_ns.max|least MPI=mpi_ns.min|mean=mpi_ns.mean|"
         "most=mpi_ns.max|most file I/O=file_io_ns.max|mean CPU=cpu_ns.mean", NULL},
        {"scripts", "Outside any rank, such as a batch script's own commands",
         "step=step|node=node|busiest=comm|CPU=cpu_s|" SPLIT_VIEW, NULL}}},
    {"ranks", NULL, NULL, {
        {"ranks", "Ranks, each with its children; a row of several ranks is their sum", RANK_VIEW, NULL},
        {"rank_outliers", "Single ranks that stand out", RANK_VIEW, NULL}}},
    {"nodes", NULL, NULL, {
        {"nodes", "Nodes: this job's own use", NODE_VIEW, NULL},
        {"node_outliers", "Single nodes that stand out", NODE_VIEW, NULL},
        {"nodes", "Nodes: node-wide, other jobs included",
         "node=node|user=node_wide.cpu_user_s|system=node_wide.cpu_system_s|"
         "idle=node_wide.cpu_idle_s|I/O wait=node_wide.cpu_iowait_s|stolen=node_wide.cpu_steal_s|"
         "free=node_wide.free_bytes|disk in=node_wide.block_in_bytes|"
         "disk out=node_wide.block_out_bytes|swapped out=node_wide.swap_out_bytes|"
         "CPU pressure=node_wide.pressure.cpu_s|memory pressure=node_wide.pressure.memory_s|"
         "I/O pressure=node_wide.pressure.io_s|"
         "switches=node_wide.context_switches|interrupts=node_wide.interrupts", has_node_figures},
        {"devices", "Devices: node-wide, other jobs included",
         "node=node|kind=kind|name=name|in=in_bytes|out=out_bytes|errors=errors|up=active|"
         "busy=busy_s|transmit waits=transmit_waits", NULL}}},
    {"processes", NULL, NULL, {
        {"processes", "Processes; a row without a pid sums the less busy ones of that name",
         "name=comm|pid=pid|node=node|rank=rank|user CPU=cpu_user_s|system CPU=cpu_system_s|"
         "memory=max_rss_bytes|read=read_bytes|written=write_bytes|syscalls=syscalls|"
         "failed=syscall_errors|major faults=major_faults", NULL}}},
    {"libraries", "time", NULL, {
        {"libraries", "CPU time by library, by sampling", "library=name|kind=kind|CPU=cpu_s", NULL}}},
    {"network", "net", introduce_network, {
        {"processes", "TCP by process",
         "name=comm|pid=pid|sent=tcp_tx_bytes|received=tcp_rx_bytes|accepts=accepts|"
         "connects=connects|retransmits=retransmits|mean handshake=connect_latency_ns.mean|"
         "mean lifetime=lifetime_ns.mean|node=node|rank=rank|failed=failed_connects|closes=closes|"
         "open=open_connections|IPv6 events=ipv6_events", uses_tcp},
        {"capture_threads", "Packets by capture thread",
         "interface=interface|thread=thread|accepted=accepted|dropped=dropped", NULL}}},
    {"peers", "net", NULL, {
        {"endpoints", "Peers outside the job",
         "peer=remote|our role=role|port=port|sent=tx_bytes|received=rx_bytes|"
         "connections=connections|failed=failed_connects|retransmits=retransmits|"
         "connecting=connect_s", NULL}}},
    {"connections", "net", NULL, {
        {"connections", "The busiest connections that were still open", CONNECTION_VIEW, is_open},
        {"connections", "The busiest connections", CONNECTION_VIEW, is_closed}}},
    {"files", "io", NULL, {
        {"files", "Files, the job's data first",
         "file=path|" USE_VIEW "|mapped=mapped_bytes|node=node|deleted=deleted|renamed to=renamed_to", NULL},
        {"files", "How they were accessed",
         "file=path|consecutive=consecutive|sequential=sequential|random=random|seeks=seeks|"
         "backward=backward_seeks|re-read=reread_bytes|mean read=read_sizes.mean|"
         "mean write=write_sizes.mean|syncs=syncs|misaligned=misaligned|ranks=rank_count|"
         "slowest=slowest_rank.rank|its time=slowest_rank.time_ns", has_transfers}}},
    {"directories", "io", NULL, {
        {"directories", "Directories", "directory=path|files=file_count|" USE_VIEW, NULL}}},
    {"mounts", "io", NULL, {
        {"mounts", "File systems",
         "mount=mount|type=fs_type|files=file_count|" USE_VIEW
         "|read p99=read_latency_ns.p99|write p99=write_latency_ns.p99", NULL},
        {"mounts", "Reads by size", SIZES_VIEW("read_sizes"), NULL},
        {"mounts", "Writes by size", SIZES_VIEW("write_sizes"), NULL}}},
    {"lookups", "io", NULL, {
        {"failed_lookups", "Failed opens and stats",
         "path=path|error=error|calls=count|time=time_ns", NULL}}},
    {"syscalls", "syscalls", introduce_syscalls, {
        {"syscalls", "By call; percentiles are estimates", "call=name|" CALL_VIEW, NULL},
        {"syscall_families", "By family", "family=family|" CALL_VIEW, NULL},
        {"errnos", "Errors", "call=name|error=error|calls=count", NULL}}},
};
// clang-format on

const char *section_name(size_t index)
{
    return index < ARRAY_SIZE(sections) ? sections[index].name : NULL;
}

const char *section_table(size_t index)
{
    return sections[index].views[0].table ? sections[index].views[0].table : sections[index].name;
}

void section_write(size_t index, const struct profile *profile, bool explain,
                   struct terminal *terminal)
{
    const struct section *section = &sections[index];
    size_t start = terminal->out->length;
    struct buffer text = {0};

    if (section->introduce)
        section->introduce(profile, terminal);
    for (const struct view *view = section->views; view < section->views + MAX_VIEWS && view->table;
         view++)
        view_write(view, profile, terminal);
    if (!explain || terminal->out->length > start)
        return;
    if (section->layer && !profile_has_layer(profile, section->layer))
        buffer_printf(&text, "%s: not measured; that takes the %s layer.", section->name,
                      section->layer);
    else if (profile_awaits_tables(profile))
        buffer_printf(&text, "%s: not reported yet.", section->name);
    else if (text_equal(profile->state, "running"))
        buffer_printf(&text, "%s: none reported so far.", section->name);
    else
        buffer_printf(&text, "%s: none.", section->name);
    terminal_flush_line(terminal, "", 0, &text);
    terminal_end_line(terminal);
}
