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
    MAX_VIEWS = 4,
    FULL_MATRIX_SIZE = 32,
};

struct report_section {
    const char *name;
    const char *layer; /* that it needs, if any */
    /* Optional. Writes what comes before the tables. */
    void (*introduce)(const struct profile *profile, struct terminal *terminal);
    const struct view *views[MAX_VIEWS];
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
        phrase_network, phrase_connections, phrase_non_tcp_transport};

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

// clang-format off
DEFINE_VIEW(steps, steps, "Steps", NULL,
    {"step", FIELD(step)}, {"name", FIELD(name)}, {"outcome", FIELD(outcome)},
    {"signal", FIELD(signal)}, {"failed rank", FIELD(failed_rank)}, {"exit code", FIELD(exit_code)},
    {"nodes", FIELD(node_count)}, {"tasks", FIELD(task_count)}, {"start", FIELD(start_us)},
    {"end", FIELD(end_us)}, {"profile", FIELD(state)});

DEFINE_VIEW(launches, launches, "Launches, and the time of one rank in each", NULL,
    {"launch", FIELD(launch)}, {"program", FIELD(program)}, {"ranks", FIELD(size)},
    {"least compute", STATISTIC(compute_ns, MIN)}, {"mean", STATISTIC(compute_ns, MEAN)},
    {"most", STATISTIC(compute_ns, MAX)}, {"least MPI", STATISTIC(mpi_ns, MIN)},
    {"mean", STATISTIC(mpi_ns, MEAN)}, {"most", STATISTIC(mpi_ns, MAX)},
    {"most file I/O", STATISTIC(file_io_ns, MAX)}, {"mean CPU", STATISTIC(cpu_ns, MEAN)});

#define TIME_SPLIT_VIEW \
    {"compute", FIELD(time.compute_us)}, {"MPI", FIELD(time.mpi_us)}, \
    {"file I/O", FIELD(time.file_io_us)}, {"CPU wait", FIELD(time.cpu_wait_us)}, \
    {"sleep", FIELD(time.sleep_us)}, {"network", FIELD(time.network_us)}, \
    {"kernel", FIELD(time.kernel_us)}, {"GPU wait", FIELD(time.gpu_wait_us)}
DEFINE_VIEW(scripts, scripts, "Outside any rank, such as a batch script's own commands", NULL,
    {"step", FIELD(step)}, {"node", FIELD(node)}, {"busiest", FIELD(comm)}, {"CPU", FIELD(cpu_us)},
    TIME_SPLIT_VIEW);

#define RANK_VIEW \
    {"rank", FIELD(rank)}, {"launch", FIELD(launch)}, {"node", FIELD(node)}, TIME_SPLIT_VIEW, \
    {"user CPU", FIELD(counters.usage.cpu_user_us)}, \
    {"memory", FIELD(counters.usage.max_rss_bytes)}, {"CPUs", FIELD(placement.cpu_list)}, \
    {"threads", FIELD(placement.threads)}, {"sent", FIELD(counters.net.tcp_tx_bytes)}, \
    {"file read", FIELD(counters.io.file_read_bytes)}, \
    {"file written", FIELD(counters.io.file_write_bytes)}, {"ranks", FIELD(members)}
DEFINE_VIEW(ranks, ranks, "Ranks, each with its children; a row of several ranks is their sum",
    NULL, RANK_VIEW);
DEFINE_VIEW(rank_outliers, rank_outliers, "Single ranks that stand out", NULL, RANK_VIEW);

#define NODE_VIEW \
    {"node", FIELD(node)}, {"CPUs", FIELD(cpus)}, {"user CPU", FIELD(counters.usage.cpu_user_us)}, \
    {"system CPU", FIELD(counters.usage.cpu_system_us)}, \
    {"peak memory", FIELD(stats.step.peak_memory_bytes)}, {"of", FIELD(memory_bytes)}, \
    {"sent", FIELD(counters.net.tcp_tx_bytes)}, {"received", FIELD(counters.net.tcp_rx_bytes)}, \
    {"retransmits", FIELD(counters.net.retransmits)}, {"read", FIELD(counters.usage.read_bytes)}, \
    {"written", FIELD(counters.usage.write_bytes)}, {"throttled", FIELD(stats.step.throttled_us)}, \
    {"OOM kills", FIELD(stats.step.oom_kills)}
DEFINE_VIEW(nodes, nodes, "Nodes: this job's own use", NULL, NODE_VIEW);
DEFINE_VIEW(node_outliers, node_outliers, "Single nodes that stand out", NULL, NODE_VIEW);

#define NODE_WIDE(member) FIELD(stats.node_wide.member)
DEFINE_VIEW(whole_nodes, nodes, "Nodes: node-wide, other jobs included", has_node_figures,
    {"node", FIELD(node)}, {"user", NODE_WIDE(cpu_user_us)}, {"system", NODE_WIDE(cpu_system_us)},
    {"idle", NODE_WIDE(cpu_idle_us)}, {"I/O wait", NODE_WIDE(cpu_iowait_us)},
    {"stolen", NODE_WIDE(cpu_steal_us)}, {"free", NODE_WIDE(free_bytes)},
    {"disk in", NODE_WIDE(block_in_bytes)}, {"disk out", NODE_WIDE(block_out_bytes)},
    {"swapped out", NODE_WIDE(swap_out_bytes)}, {"CPU pressure", NODE_WIDE(pressure.cpu_us)},
    {"memory pressure", NODE_WIDE(pressure.memory_us)}, {"I/O pressure", NODE_WIDE(pressure.io_us)},
    {"switches", NODE_WIDE(context_switches)}, {"interrupts", NODE_WIDE(interrupts)});

DEFINE_VIEW(devices, devices, "Devices: node-wide, other jobs included", NULL,
    {"node", FIELD(node)}, {"kind", FIELD(kind)}, {"name", FIELD(name)}, {"in", FIELD(in_bytes)},
    {"out", FIELD(out_bytes)}, {"errors", FIELD(errors)}, {"up", FIELD(active)},
    {"busy", FIELD(busy_us)}, {"transmit waits", FIELD(transmit_waits)});

DEFINE_VIEW(processes, processes,
    "Processes; a row without a pid sums the less busy ones of that name", NULL,
    {"name", FIELD(comm)}, {"pid", FIELD(pid)}, {"node", FIELD(node)}, {"rank", FIELD(rank)},
    {"user CPU", FIELD(counters.usage.cpu_user_us)},
    {"system CPU", FIELD(counters.usage.cpu_system_us)},
    {"memory", FIELD(counters.usage.max_rss_bytes)}, {"read", FIELD(counters.usage.read_bytes)},
    {"written", FIELD(counters.usage.write_bytes)}, {"syscalls", FIELD(counters.calls.syscalls)},
    {"failed", FIELD(counters.calls.syscall_errors)},
    {"major faults", FIELD(counters.usage.major_faults)});

DEFINE_VIEW(libraries, libraries, "CPU time by library, by sampling", NULL,
    {"library", FIELD(name)}, {"kind", FIELD(kind)}, {"CPU", FIELD(cpu_us)});

DEFINE_VIEW(tcp_processes, processes, "TCP by process", uses_tcp,
    {"name", FIELD(comm)}, {"pid", FIELD(pid)}, {"sent", FIELD(counters.net.tcp_tx_bytes)},
    {"received", FIELD(counters.net.tcp_rx_bytes)}, {"accepts", FIELD(counters.net.accepts)},
    {"connects", FIELD(counters.net.connects)}, {"retransmits", FIELD(counters.net.retransmits)},
    {"mean handshake", STATISTIC(counters.net.connect_latency_ns, MEAN)},
    {"mean lifetime", STATISTIC(counters.net.lifetime_ns, MEAN)}, {"node", FIELD(node)},
    {"rank", FIELD(rank)}, {"failed", FIELD(counters.net.failed_connects)},
    {"closes", FIELD(counters.net.closes)}, {"open", FIELD(counters.net.open_connections)},
    {"IPv6 events", FIELD(counters.net.ipv6_events)});

DEFINE_VIEW(capture_threads, capture_threads, "Packets by capture thread", NULL,
    {"interface", FIELD(interface)}, {"thread", FIELD(thread)}, {"accepted", FIELD(accepted)},
    {"dropped", FIELD(dropped)});

DEFINE_VIEW(peers, endpoints, "Peers outside the job", NULL,
    {"peer", FIELD(remote)}, {"our role", FIELD(role)}, {"port", FIELD(port)},
    {"sent", FIELD(traffic.tx_bytes)}, {"received", FIELD(traffic.rx_bytes)},
    {"connections", FIELD(traffic.connections)}, {"failed", FIELD(traffic.failed_connects)},
    {"retransmits", FIELD(traffic.retransmits)}, {"connecting", FIELD(traffic.connect_us)});

#define CONNECTION_VIEW \
    {"local", FIELD(local)}, {"remote", FIELD(remote)}, {"sent", FIELD(tx_bytes)}, \
    {"received", FIELD(rx_bytes)}, {"retransmits", FIELD(retransmits)}, \
    {"lifetime", FIELD(lifetime_ns)}, {"handshake", FIELD(connect_latency_ns)}, \
    {"process", FIELD(comm)}, {"pid", FIELD(pid)}, {"rank", FIELD(rank)}, {"node", FIELD(node)}
DEFINE_VIEW(open_connections, connections, "The busiest connections that were still open", is_open,
    CONNECTION_VIEW);
DEFINE_VIEW(closed_connections, connections, "The busiest connections", is_closed, CONNECTION_VIEW);

#define FILE_USE_VIEW \
    {"read", FIELD(use.read_bytes)}, {"written", FIELD(use.write_bytes)}, \
    {"reads", FIELD(use.reads)}, {"writes", FIELD(use.writes)}, {"opens", FIELD(use.opens)}, \
    {"read time", STATISTIC(use.read_latency_ns, SUM)}, \
    {"write time", STATISTIC(use.write_latency_ns, SUM)}, {"metadata", FIELD(use.metadata_ns)}, \
    {"sync time", FIELD(use.sync_ns)}, {"read rate", FIELD(use.read_bytes_per_s)}, \
    {"write rate", FIELD(use.write_bytes_per_s)}
DEFINE_VIEW(files, files, "Files, the job's data first", NULL,
    {"file", FIELD(path)}, FILE_USE_VIEW, {"mapped", FIELD(use.mapped_bytes)},
    {"node", FIELD(node)}, {"deleted", FIELD(deleted)}, {"renamed to", FIELD(renamed_to)});
DEFINE_VIEW(directories, directories, "Directories", NULL,
    {"directory", FIELD(path)}, {"files", FIELD(file_count)}, FILE_USE_VIEW);
DEFINE_VIEW(mounts, mounts, "File systems", NULL,
    {"mount", FIELD(mount)}, {"type", FIELD(fs_type)}, {"files", FIELD(file_count)}, FILE_USE_VIEW,
    {"read p99", STATISTIC(use.read_latency_ns, P99)},
    {"write p99", STATISTIC(use.write_latency_ns, P99)});

DEFINE_VIEW(file_access, files, "How they were accessed", has_transfers,
    {"file", FIELD(path)}, {"consecutive", FIELD(use.consecutive)},
    {"sequential", FIELD(use.sequential)}, {"random", FIELD(use.random)},
    {"seeks", FIELD(use.seeks)}, {"backward", FIELD(use.backward_seeks)},
    {"re-read", FIELD(use.reread_bytes)}, {"mean read", STATISTIC(use.read_sizes, MEAN)},
    {"mean write", STATISTIC(use.write_sizes, MEAN)}, {"syncs", FIELD(use.syncs)},
    {"misaligned", FIELD(use.misaligned)}, {"ranks", FIELD(rank_count)},
    {"slowest", FIELD(slowest_rank.rank)}, {"its time", FIELD(slowest_rank.time_ns)});

#define SIZES_VIEW(sizes) \
    {"mount", FIELD(mount)}, \
    {"to 100 B", STATISTIC(sizes, BIN + 0)}, {"1 KiB", STATISTIC(sizes, BIN + 1)}, \
    {"10 KiB", STATISTIC(sizes, BIN + 2)}, {"100 KiB", STATISTIC(sizes, BIN + 3)}, \
    {"1 MiB", STATISTIC(sizes, BIN + 4)}, {"4 MiB", STATISTIC(sizes, BIN + 5)}, \
    {"10 MiB", STATISTIC(sizes, BIN + 6)}, {"100 MiB", STATISTIC(sizes, BIN + 7)}, \
    {"1 GiB", STATISTIC(sizes, BIN + 8)}, {"more", STATISTIC(sizes, BIN + 9)}
DEFINE_VIEW(read_sizes, mounts, "Reads by size", NULL, SIZES_VIEW(use.read_sizes));
DEFINE_VIEW(write_sizes, mounts, "Writes by size", NULL, SIZES_VIEW(use.write_sizes));

DEFINE_VIEW(failed_lookups, failed_lookups, "Failed opens and stats", NULL,
    {"path", FIELD(path)}, {"error", FIELD(error)}, {"calls", FIELD(count)},
    {"time", FIELD(time_ns)});

#define CALL_VIEW \
    {"calls", FIELD(stats.count)}, {"errors", FIELD(stats.errors)}, \
    {"time", STATISTIC(stats.latency_ns, SUM)}, {"median", STATISTIC(stats.latency_ns, P50)}, \
    {"p90", STATISTIC(stats.latency_ns, P90)}, {"p99", STATISTIC(stats.latency_ns, P99)}, \
    {"longest", STATISTIC(stats.latency_ns, MAX)}, {"median gap", STATISTIC(stats.gap_ns, P50)}, \
    {"read", FIELD(stats.read_bytes)}, {"written", FIELD(stats.write_bytes)}, \
    {"mapped", FIELD(stats.mapped_bytes)}
DEFINE_VIEW(calls, syscalls, "By call; percentiles are estimates", NULL,
    {"call", FIELD(name)}, CALL_VIEW);
DEFINE_VIEW(call_families, syscall_families, "By family", NULL,
    {"family", FIELD(family)}, CALL_VIEW);
DEFINE_VIEW(call_errors, errnos, "Errors", NULL,
    {"call", FIELD(name)}, {"error", FIELD(error)}, {"calls", FIELD(count)});
// clang-format on

static const struct report_section sections[] = {
    {"findings", NULL, introduce_findings, {NULL}},
    {"steps", NULL, NULL, {&steps}},
    {"time", "time", introduce_time, {&launches, &scripts}},
    {"ranks", NULL, NULL, {&ranks, &rank_outliers}},
    {"nodes", NULL, NULL, {&nodes, &node_outliers, &whole_nodes, &devices}},
    {"processes", NULL, NULL, {&processes}},
    {"libraries", "time", NULL, {&libraries}},
    {"network", "net", introduce_network, {&tcp_processes, &capture_threads}},
    {"peers", "net", NULL, {&peers}},
    {"connections", "net", NULL, {&open_connections, &closed_connections}},
    {"files", "io", NULL, {&files, &file_access}},
    {"directories", "io", NULL, {&directories}},
    {"mounts", "io", NULL, {&mounts, &read_sizes, &write_sizes}},
    {"lookups", "io", NULL, {&failed_lookups}},
    {"syscalls", "syscalls", introduce_syscalls, {&calls, &call_families, &call_errors}},
};

const char *section_name(size_t index)
{
    return index < ARRAY_SIZE(sections) ? sections[index].name : NULL;
}

const char *section_table(size_t index)
{
#define AS_TABLE_NAME(name, row_type) #name,
    static const char *const table_names[] = {PROFILE_TABLES(AS_TABLE_NAME)};
    const struct view *first = sections[index].views[0];

    return first ? table_names[first->table] : sections[index].name;
}

void section_write(size_t index, const struct profile *profile, bool explain,
                   struct terminal *terminal)
{
    const struct report_section *section = &sections[index];
    size_t start = terminal->out->length;
    struct buffer text = {0};

    if (section->introduce)
        section->introduce(profile, terminal);
    for (size_t i = 0; i < MAX_VIEWS && section->views[i]; i++)
        view_write(section->views[i], profile, terminal);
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
