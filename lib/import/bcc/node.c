#include "lib/import/bcc/node.h"

#include <stdlib.h>
#include <utlist.h>

#include "lib/import/origin.h"
#include "lib/import/timeline.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

enum {
    MAX_HELD_PROCESSES = 1 << 15
};

/* A PID under one name. Its other names, from threads or from reuse, hang from the first. */
struct bcc_process {
    int64_t pid;
    bool named;
    char comm[BCC_COMM_BYTES];
    struct net_counters net;
    struct bcc_process *next;
    UT_hash_handle hh;
};

struct bcc_node *bcc_node_create(const char *name, int64_t rank)
{
    struct bcc_node *node = xcalloc(1, sizeof *node);

    node->name = xstrdup(name);
    node->rank = rank;
    node->profile = profile_create();
    node->profile->quality.skipped_lines = 0;
    node->peers = bcc_peers_create();
    for (size_t i = 0; i < ARRAY_SIZE(node->first_us); i++)
        node->first_us[i] = node->last_us[i] = NONE;
    return node;
}

static void free_processes(struct bcc_node *node)
{
    struct bcc_process *first, *next_first, *process, *next;

    HASH_ITER (hh, node->processes, first, next_first) {
        HASH_DELETE(hh, node->processes, first);
        LL_FOREACH_SAFE (first, process, next)
            free(process);
    }
    node->process_count = 0;
}

void bcc_node_destroy(struct bcc_node *node)
{
    if (!node)
        return;
    free_processes(node);
    bcc_peers_destroy(node->peers);
    profile_destroy(node->profile);
    text_set(&node->name, NULL);
    free(node);
}

/* The tools cut a name to 10 or 12 characters, or not at all. */
static bool same_name(const char *a, const char *b)
{
    size_t shorter = strnlen(a, strlen(b));

    return shorter == 10 || shorter == 12 ? strncmp(a, b, shorter) == 0 : strcmp(a, b) == 0;
}

static struct bcc_process *process_of(struct bcc_node *node, const struct bcc_row *row)
{
    struct bcc_process *first, *process;

    HASH_FIND(hh, node->processes, &row->pid, sizeof row->pid, first);
    LL_FOREACH (first, process)
        if (process->named == row->named && same_name(process->comm, row->comm))
            break;
    if (!process) {
        process = xcalloc(1, sizeof *process);
        process->pid = row->pid;
        process->named = row->named;
        record_init(net_counters_columns, &process->net);
        node->process_count++;
        if (first)
            LL_APPEND_ELEM(first, first, process);
        else
            HASH_ADD(hh, node->processes, pid, sizeof process->pid, process);
    }
    if (strlen(row->comm) > strlen(process->comm))
        memcpy(process->comm, row->comm, sizeof process->comm);
    return process;
}

/* tcpretrans prints no name: it is the one that the other logs give the PID, if they agree. */
static const char *name_of(const struct bcc_process *first, const struct bcc_process *process)
{
    const char *name = NULL;
    int names = 0;

    if (process->named)
        return process->comm;
    LL_FOREACH (first, process) {
        names += process->named;
        name = process->named ? process->comm : name;
    }
    return names == 1 ? name : NULL;
}

static void flush_processes(const struct bcc_node *node, struct profile *profile)
{
    struct bcc_process *first, *next, *process;

    HASH_ITER (hh, node->processes, first, next) {
        LL_FOREACH (first, process) {
            struct process_row *row =
                profile_processes(profile, &(struct process_row){.node = node->name,
                                                                 .pid = process->pid,
                                                                 .comm = name_of(first, process),
                                                                 .start_us = NONE});

            row->rank = node->rank;
            text_set(&row->launch, origin_launch(node->rank));
            row->row.lower_bound |= profile->processes.lossy;
            record_merge(net_counters_columns, &row->counters.net, &process->net);
        }
    }
}

static void count_row(struct net_counters *net, const struct bcc_row *row)
{
    value_add(&net->tcp_events, row->events);
    value_add(&net->ipv6_events, row->ipv6 ? row->events : 0);
    value_add(&net->tcp_tx_bytes, row->tx_bytes);
    value_add(&net->tcp_rx_bytes, row->rx_bytes);
    if (row->tool == BCC_ACCEPT) {
        value_add(&net->accepts, row->events);
    } else if (row->tool == BCC_CONNECT) {
        value_add(&net->connects, row->events);
    } else if (row->tool == BCC_CONNLAT) {
        histogram_add(&net->connect_latency_ns, row->duration_ns);
    } else if (row->tool == BCC_LIFE) {
        value_add(&net->closes, row->events);
        histogram_add(&net->lifetime_ns, row->duration_ns);
    } else {
        value_add(&net->retransmits, row->events);
    }
}

/* A tool that ran and did not mention a process saw it do nothing. */
static void zero_measured(const struct bcc_node *node, struct net_counters *net)
{
    for (enum bcc_tool tool = BCC_ACCEPT; tool < BCC_TOOL_COUNT; tool++) {
        int64_t bytes = tool == BCC_LIFE ? 0 : NONE;

        if (node->tools[tool])
            count_row(net,
                      &(struct bcc_row){
                          .tool = tool, .tx_bytes = bytes, .rx_bytes = bytes, .duration_ns = NONE});
    }
    if (node->tools[BCC_CONNLAT])
        value_add(&net->connect_latency_ns.count, 0);
    if (node->tools[BCC_LIFE])
        value_add(&net->lifetime_ns.count, 0);
}

void bcc_node_add(struct bcc_node *node, const struct bcc_row *row, int64_t time_ns)
{
    if (known(time_ns) && timeline_of(time_ns / 1000) != TIMELINE_DATED) {
        enum timeline timeline = timeline_of(time_ns / 1000);

        node->first_us[timeline] = value_min(node->first_us[timeline], time_ns / 1000);
        node->last_us[timeline] = value_max(node->last_us[timeline], time_ns / 1000);
    }
    if (node->process_count >= MAX_HELD_PROCESSES) {
        flush_processes(node, node->profile);
        table_bound(&node->profile->processes);
        TABLE_FOR_EACH (struct row, process, &node->profile->processes)
            process->lower_bound = !process->other;
        free_processes(node);
    }
    if (row->whole_kib)
        words_add(&node->profile->quality.blind_spots,
                  "tcplife rounds each connection's bytes down to whole KiB.");
    count_row(&node->profile->totals.counters.net, row);
    if (known(row->pid))
        count_row(&process_of(node, row)->net, row);
    bcc_peers_add(node, row);
}

struct profile *bcc_node_profile(const struct bcc_node *node)
{
    struct profile *profile = profile_copy(node->profile);
    enum timeline timeline =
        known(node->first_us[TIMELINE_TIME_OF_DAY]) ? TIMELINE_TIME_OF_DAY : TIMELINE_RELATIVE;

    flush_processes(node, profile);
    TABLE_FOR_EACH (struct process_row, process, &profile->processes)
        zero_measured(node, &process->counters.net);
    zero_measured(node, &profile->totals.counters.net);
    bcc_peers_flush(node, profile);

    timeline_cover(profile, node->first_us[timeline], node->last_us[timeline]);
    origin_add_totals(profile, node->name, node->rank);
    origin_layers(profile, (const char *[]){"net", NULL});
    if (node->tools[BCC_LIFE])
        words_add(&profile->quality.blind_spots,
                  "tcplife does not show the bytes of connections that are still open.");
    if (node->tools[BCC_RETRANS])
        words_add(&profile->quality.blind_spots,
                  "tcpretrans names the process that was on the CPU, often 0, not the sender.");
    return profile;
}
