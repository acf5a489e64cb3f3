#include "lib/render/report.h"

#include "lib/findings/background.h"
#include "lib/render/caveats.h"
#include "lib/render/charts.h"
#include "lib/render/concurrency.h"
#include "lib/render/ending.h"
#include "lib/render/finding_list.h"
#include "lib/render/matrix.h"
#include "lib/render/phrases.h"
#include "lib/render/sections.h"
#include "lib/render/time_shares.h"
#include "lib/render/view.h"
#include "lib/util/address.h"
#include "lib/util/units.h"

enum {
    INDENT = 10,
    BRIEF_INDENT = 11,
    TOP_ROWS = 3,
    MORE_ROWS = 6, /* where a profile has little else to show */
    MATRIX_SIZE = 6,
    NOTABLE_BYTES = 64 << 10,
    NOTABLE_FILE_BYTES = 256,
};

typedef void (*phrase)(const struct profile *profile, struct buffer *out);

/* Returns the label for the next line of the block: only the first that is written has one. */
static const char *write_phrase(const struct profile *profile, phrase append_phrase,
                                const char *label, int indent, struct terminal *terminal)
{
    struct buffer text = {0};

    append_phrase(profile, &text);

    const char *next_label = text.length ? "" : label;
    terminal_flush_line(terminal, label, indent, &text);
    return next_label;
}

static void write_title(const struct profile *profile, const char *prefix,
                        struct terminal *terminal)
{
    struct buffer text = {0};

    buffer_puts(&text, prefix);
    phrase_title(profile, &text);
    terminal_paragraph(terminal, STYLE_PLAIN, "", 0,
                       profile_has_failure(profile) ? STYLE_CRITICAL : STYLE_STRONG, text.data);
    buffer_free(&text);
}

static void write_caveats(const struct profile *profile, enum caveat_kind kind, bool with_phrases,
                          const char *label, int indent, struct terminal *terminal)
{
    struct caveats caveats = caveats_of(profile);
    bool incomplete = kind == CAVEAT_INCOMPLETE;

    for (size_t i = 0; i < caveats.count; i++) {
        if (caveats.items[i].kind != kind || (with_phrases && caveats.items[i].is_in_phrases))
            continue;
        terminal_paragraph(terminal, incomplete ? STYLE_WARNING : STYLE_STRONG, label, indent,
                           incomplete ? STYLE_PLAIN : STYLE_FAINT, caveats.items[i].text);
        label = "";
    }
    caveats_free(&caveats);
}

static void phrase_report_command(const struct profile *profile, struct buffer *out)
{
    if (!known(profile->job.id))
        return;
    buffer_puts(out, "more: dcprof report ");
    phrase_job_id(profile, out);
}

void render_brief(const struct profile *profile, struct terminal *terminal)
{
    write_title(profile, "dcprof: ", terminal);
    if (*write_phrase(profile, phrase_time, "  time", BRIEF_INDENT, terminal))
        write_phrase(profile, phrase_cpu_and_memory, "  usage", BRIEF_INDENT, terminal);
    if (*write_phrase(profile, phrase_network, "  network", BRIEF_INDENT, terminal))
        write_phrase(profile, phrase_connections, "  network", BRIEF_INDENT, terminal);
    write_phrase(profile, phrase_files, "  files", BRIEF_INDENT, terminal);
    write_caveats(profile, CAVEAT_INCOMPLETE, true, "  caution", BRIEF_INDENT, terminal);
    finding_list_write(profile, FINDINGS_BRIEF, terminal);
    write_phrase(profile, phrase_report_command, "", 2, terminal);
}

static void phrase_rank_spread(const struct profile *profile, struct buffer *out)
{
    const struct launch_row *largest = NULL;

    TABLE_FOR_EACH (const struct launch_row, launch, &profile->launches)
        if (!launch->row.other && launch->compute_ns.count > 1 &&
            launch->compute_ns.sum > (largest ? largest->compute_ns.sum : 0))
            largest = launch;
    /* Skip a launch that is a small part of a long batch script. */
    if (!largest || (double)largest->compute_ns.sum / 1000 <
                        LEAST_SHARE * (double)profile->totals.time.compute_us)
        return;

    const struct histogram *compute = &largest->compute_ns;
    buffer_puts(out, "each rank");
    if (table_count(&profile->launches) > 1 && largest->launch)
        buffer_printf(out, " of launch %s", largest->launch);
    if ((double)compute->max <= 1.1 * (double)compute->min)
        buffer_printf(out, " computes for about %s", units_ns(histogram_mean(compute)).text);
    else
        buffer_printf(out, " computes for %s to %s, %s on average",
                      units_ns((double)compute->min).text, units_ns((double)compute->max).text,
                      units_ns(histogram_mean(compute)).text);
}

/* Hides the small loopback connection that every MPI rank has to its launcher. */
static bool is_notable_peer(const void *row)
{
    const struct endpoint_row *peer = row;

    return !peer->local || !address_is_loopback(peer->local) ||
           (peer->traffic.failed_connects > 0 && !is_display_probe(peer->local, peer->port)) ||
           value_sum(peer->traffic.tx_bytes, peer->traffic.rx_bytes) >=
               NOTABLE_BYTES * value_max(peer->traffic.connections, 1);
}

static bool is_notable_file(const void *row)
{
    const struct file_row *file = row;

    return file_is_data(file) && (file->mapped || file->use.read_bytes >= NOTABLE_FILE_BYTES ||
                                  file->use.write_bytes >= NOTABLE_FILE_BYTES);
}

// clang-format off
#define PEER_VIEW \
    {"outside peer", FIELD(remote)}, {"sent", FIELD(traffic.tx_bytes)}, \
    {"received", FIELD(traffic.rx_bytes)}, {"connections", FIELD(traffic.connections)}, \
    {"failed", FIELD(traffic.failed_connects)}, {"retransmits", FIELD(traffic.retransmits)}
DEFINE_VIEW(all_peers, endpoints, NULL, NULL, PEER_VIEW);
DEFINE_VIEW(notable_peers, endpoints, NULL, is_notable_peer, PEER_VIEW);

DEFINE_VIEW(connections, connections, NULL, NULL,
    {"connection", FIELD(local)}, {"to", FIELD(remote)}, {"sent", FIELD(tx_bytes)},
    {"received", FIELD(rx_bytes)}, {"retransmits", FIELD(retransmits)},
    {"lifetime", FIELD(lifetime_ns)});

DEFINE_VIEW(files, files, NULL, is_notable_file,
    {"file", FIELD(path)}, {"read", FIELD(use.read_bytes)}, {"written", FIELD(use.write_bytes)},
    {"reads", FIELD(use.reads)}, {"writes", FIELD(use.writes)});
DEFINE_VIEW(mapped_files, files, NULL, is_notable_file,
    {"file", FIELD(path)}, {"read", FIELD(use.read_bytes)}, {"written", FIELD(use.write_bytes)},
    {"mapped", FIELD(use.mapped_bytes)}, {"reads", FIELD(use.reads)},
    {"writes", FIELD(use.writes)});

DEFINE_VIEW(processes, processes, NULL, NULL,
    {"name", FIELD(comm)}, {"pid", FIELD(pid)}, {"node", FIELD(node)},
    {"user CPU", FIELD(counters.usage.cpu_user_us)}, {"read", FIELD(counters.usage.read_bytes)},
    {"written", FIELD(counters.usage.write_bytes)}, {"sent", FIELD(counters.net.tcp_tx_bytes)},
    {"received", FIELD(counters.net.tcp_rx_bytes)}, {"connects", FIELD(counters.net.connects)},
    {"accepts", FIELD(counters.net.accepts)}, {"retransmits", FIELD(counters.net.retransmits)},
    {"handshake", STATISTIC(counters.net.connect_latency_ns, MEAN)},
    {"lifetime", STATISTIC(counters.net.lifetime_ns, MEAN)},
    {"syscalls", FIELD(counters.calls.syscalls)});
// clang-format on

static void write_network(const struct profile *profile, struct terminal *terminal)
{
    const char *label = write_phrase(profile, phrase_network, "network", INDENT, terminal);

    label = write_phrase(profile, phrase_connections, label, INDENT, terminal);
    label = write_phrase(profile, phrase_non_tcp_transport, label, INDENT, terminal);
    matrix_write(profile, MATRIX_SIZE, INDENT, terminal);
    if (known(profile->totals.packets))
        view_write_top(&connections, profile, MORE_ROWS, label, INDENT, terminal);
    else
        view_write_top(known(profile->job.id) ? &notable_peers : &all_peers, profile, TOP_ROWS,
                       label, INDENT, terminal);
}

static void write_files(const struct profile *profile, struct terminal *terminal)
{
    bool maps_data = words_contain(&profile->quality.hooks.uncounted_io, "mapped");
    const char *label = write_phrase(profile, phrase_files, "files", INDENT, terminal);

    view_write_top(maps_data ? &mapped_files : &files, profile,
                   known(profile->job.id) ? TOP_ROWS : MORE_ROWS, label, INDENT, terminal);
}

static void write_heading(const struct profile *profile, bool with_phrases,
                          struct terminal *terminal)
{
    write_title(profile, known(profile->job.id) ? "Job " : "", terminal);
    write_phrase(profile, phrase_origin, "", 0, terminal);
    write_caveats(profile, CAVEAT_INCOMPLETE, with_phrases, "caution", INDENT, terminal);
    terminal_end_line(terminal);
}

static void write_notes(const struct profile *profile, struct terminal *terminal)
{
    write_caveats(profile, CAVEAT_NOT_MEASURED, false, "notes", INDENT, terminal);
    write_phrase(profile, phrase_overhead, "overhead", INDENT, terminal);
}

void render_report(const struct profile *profile, bool with_processes, struct terminal *terminal)
{
    write_heading(profile, true, terminal);
    finding_list_write(profile, FINDINGS_SCREEN, terminal);
    terminal_end_line(terminal);

    chart_time(profile, LEAST_SHARE, "time", INDENT, terminal);
    write_phrase(profile, phrase_scripts, "", INDENT, terminal);
    write_phrase(profile, phrase_rank_spread, "", INDENT, terminal);
    /* With one CPU for each rank, this would only repeat the time chart. */
    if (profile->job.cpus > value_max(profile->job.task_count, 1))
        write_phrase(profile, phrase_concurrency, "", INDENT, terminal);
    write_phrase(profile, phrase_cpu_and_memory, "usage", INDENT, terminal);
    if (with_processes || !known(profile->job.id))
        view_write_top(&processes, profile, MORE_ROWS, "processes", INDENT, terminal);
    write_network(profile, terminal);
    write_files(profile, terminal);
    write_phrase(profile, phrase_syscalls, "syscalls", INDENT, terminal);
    write_notes(profile, terminal);
    terminal_paragraph(terminal, STYLE_STRONG, "more", INDENT, STYLE_FAINT,
                       "--section NAME, --full, --html -o FILE; see --help");
}

void render_sections(const struct profile *profile, uint32_t sections, struct terminal *terminal)
{
    write_heading(profile, false, terminal);
    for (size_t i = 0; section_name(i); i++)
        if (sections & 1U << i)
            section_write(i, profile, sections != ALL_SECTIONS, terminal);
    write_notes(profile, terminal);
}
