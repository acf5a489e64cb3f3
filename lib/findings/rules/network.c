/* TCP connections: lost packets, and connecting too often or too slowly. */
#include "lib/findings/background.h"
#include "lib/findings/launch.h"
#include "lib/findings/rules.h"

enum {
    SEGMENT_BYTES = 1448,
    CHURN_LIFETIMES_PER_RUN = 20, /* MPI's many connections last as long as the run */
};

#define TRAFFIC(member) offsetof(struct endpoint_row, traffic.member)
#define NET(row_type, member) offsetof(struct row_type, counters.net.member)

static bool is_infrastructure(const struct table *table, const void *row)
{
    if (table->spec == &connections_spec)
        return ((const struct connection_row *)row)->infrastructure > 0;
    return table->spec == &processes_spec && process_is_infrastructure(row);
}

/* The totals, less what Slurm, launchers and dcprof did: that is not the owner's to change. */
static struct net_counters own_counters(const struct profile *profile)
{
    struct net_counters own;

    if (profile->totals.counters.net.infrastructure_connects <= 0)
        return profile->totals.counters.net;
    record_init(net_counters_columns, &own);
    record_zero(net_counters_columns, &own);
    TABLE_FOR_EACH (const struct process_row, process, &profile->processes)
        if (!process_is_infrastructure(process))
            record_merge(net_counters_columns, &own, &process->counters.net);
    own.connects = or_zero(own.connects - own.infrastructure_connects);
    return own;
}

/* The job's own row, other than `other`, with the largest number at that offset; NULL if none is
 * above 0. */
static const void *row_with_most(const struct table *table, size_t offset)
{
    const struct row *best = NULL;
    int64_t most = 0;

    TABLE_FOR_EACH (const struct row, row, table) {
        int64_t value = *(const int64_t *)((const char *)row + offset);

        if (!row->other && value > most && !is_infrastructure(table, row)) {
            best = row;
            most = value;
        }
    }
    return best;
}

/* The process that did most of something is the evidence. Returns the share that was its rank's. */
static double blame(const struct analysis *analysis, size_t offset, int64_t total,
                    struct evidence *evidence)
{
    const struct process_row *process = row_with_most(&analysis->profile->processes, offset);

    evidence->count = total;
    if (!process)
        return 1 / analysis->parallelism;
    evidence->node = process->node;
    evidence->launch = process->launch;
    evidence->rank = process->rank;

    double own = (double)*(const int64_t *)((const char *)process + offset) / (double)total;
    return fmin(1, fmax(known(process->pid) ? own : 0, 1 / analysis->parallelism));
}

static void name_peer(const char *preposition, const char *peer, struct finding_draft *draft)
{
    draft->evidence.peer = peer;
    if (peer)
        buffer_printf(&draft->message, "%s %s", preposition, peer);
}

void check_slow_connects(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct histogram own_latency = own_counters(profile).connect_latency_ns,
                           *latency = &own_latency;
    double slow_ns = analysis->config->slow_connect_ms * 1e6;
    double fast_ns = 0;
    int64_t slow = 0;

    if ((double)latency->max < slow_ns)
        return;
    for (int bin = 0; bin < HISTOGRAM_BINS; bin++) {
        if (ldexp(1, bin) > slow_ns)
            value_add(&slow, latency->bins[bin]);
        else
            fast_ns += ldexp(0.75, bin) * (double)latency->bins[bin];
    }

    const struct endpoint_row *peer = row_with_most(&profile->endpoints, TRAFFIC(connect_us));
    const struct connection_row *slowest =
        row_with_most(&profile->connections, offsetof(struct connection_row, connect_latency_ns));
    bool is_listed = slowest && (double)slowest->connect_latency_ns >= slow_ns;
    bool is_outside = peer && (double)peer->traffic.connect_us * 1000 >= slow_ns;
    double share =
        blame(analysis, NET(process_row, connect_latency_ns.max), latency->max, &draft->evidence);

    draft->evidence.count = slow;
    draft->seconds = fmax((double)latency->max * share,
                          ((double)latency->sum - fast_ns) / analysis->parallelism) /
                     1e9;
    buffer_printf(&draft->message, "%s connection%s", units_count((double)slow).text,
                  units_plural((double)slow));
    name_peer(" to", is_listed ? slowest->remote : is_outside ? peer->remote : NULL, draft);
    buffer_printf(&draft->message, " took up to %s to open.", units_ns((double)latency->max).text);
    buffer_puts(&draft->advice,
                "Connect once and reuse the connection, and not from all ranks at once. A whole "
                "second means that the request was dropped: raise the server's listen backlog, or "
                "ask your support team about the firewall.");
}

void check_connection_churn(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct net_counters own = own_counters(profile), *net = &own;
    bool saw_connects = known(net->connects); /* tcplife sees only how connections end */
    int64_t opened =
        saw_connects ? net->connects - or_zero(net->failed_connects) : or_zero(net->closes);
    double lifetime_ns = (double)histogram_percentile(&net->lifetime_ns, 50);

    if (opened < analysis->config->min_connections || lifetime_ns < 0 ||
        lifetime_ns / 1e9 > fmin(1, analysis->wall_s / CHURN_LIFETIMES_PER_RUN))
        return;

    const struct endpoint_row *peer = row_with_most(&profile->endpoints, TRAFFIC(connections));
    double share =
        blame(analysis, saw_connects ? NET(process_row, connects) : NET(process_row, closes),
              opened, &draft->evidence);
    double handshake_ns = (double)histogram_percentile(&net->connect_latency_ns, 50);

    /* Closing costs about as much as opening. The median leaves slow ones to their own rule. */
    draft->seconds = handshake_ns >= 0 ? 2 * handshake_ns / 1e9 * (double)opened * share : NAN;
    buffer_printf(&draft->message, "%s connections", units_count((double)opened).text);
    name_peer(" to", peer && peer->traffic.connections > opened / 2 ? peer->remote : NULL, draft);
    buffer_printf(&draft->message, " were opened, typically for only %s each.",
                  units_ns(lifetime_ns).text);
    buffer_puts(&draft->advice, "Keep one connection open and reuse it. For HTTP use a session "
                                "(keep-alive), and for a database a connection pool.");
}

/* The job cannot have lost more than its average rank spent waiting. */
static double waiting_s(const struct analysis *analysis)
{
    const struct time_split *time = &analysis->profile->totals.time;
    int64_t waiting_us = value_sum(value_sum(time->mpi_us, time->network_us), time->sleep_us);

    return analysis->wall_s * seconds_of_us(waiting_us) / seconds_of_us(time_split_total_us(time));
}

void check_retransmits(struct analysis *analysis, struct finding_draft *draft)
{
    const struct profile *profile = analysis->profile;
    const struct findings_config *config = analysis->config;
    const struct net_counters own = own_counters(profile), *net = &own;
    double count = (double)net->retransmits;
    double segments = (double)or_zero(net->tcp_tx_bytes) / SEGMENT_BYTES;

    if (net->retransmits < value_max(config->min_retransmits, 1) ||
        count * 100 < segments * config->retransmit_percent)
        return;

    const struct node_row *node = row_with_most(single_nodes(profile), NET(node_row, retransmits));
    const struct connection_row *connection =
        row_with_most(&profile->connections, offsetof(struct connection_row, retransmits));
    double share =
        blame(analysis, NET(process_row, retransmits), net->retransmits, &draft->evidence);

    draft->seconds = fmin(count * share * config->retransmit_cost_ms / 1000, waiting_s(analysis));
    buffer_printf(&draft->message, "The network lost packets: %s TCP segments were sent again",
                  units_count(count).text);
    if (node && node->node) {
        draft->evidence.node = node->node;
        buffer_printf(&draft->message, ", %s of them by %s",
                      units_percent(fmin(1, (double)node->counters.net.retransmits / count)).text,
                      node->node);
    }
    name_peer("; the worst connection was to", connection ? connection->remote : NULL, draft);
    buffer_puts(&draft->message, ".");
    buffer_puts(&draft->advice, "Tell your support team: a link is faulty or congested.");
    if (node && node->node && profile->job.node_count > 1)
        buffer_printf(&draft->advice, " Until it is mended, try --exclude=%s.", node->node);
}
