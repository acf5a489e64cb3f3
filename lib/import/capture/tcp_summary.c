#include "lib/import/capture/tcp_summary.h"

#include <stdlib.h>

#include "lib/import/origin.h"
#include "lib/import/ports.h"
#include "lib/import/span.h"
#include "lib/util/address.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

enum {
    MAX_HELD_FLOWS = 1 << 14,
    CONNECTIONS_AT_A_TIME = 256,
    RETRANSMIT_WEIGHT = 1500, /* as the profile weighs one */
};

struct held_flow {
    struct connection_key key; /* the client first, without its port */
    struct traffic traffic;
    UT_hash_handle hh;
};

struct tcp_summary *tcp_summary_create(const char *node, int64_t rank)
{
    struct tcp_summary *summary = xcalloc(1, sizeof *summary);
    struct profile *profile = profile_create();
    struct net_counters *net = &profile->totals.counters.net;

    record_zero(net_counters_columns, net);
    net->tcp_rx_bytes = net->tcp_events = net->ipv6_events = NONE;
    profile->totals.connections = 0;
    *summary =
        (struct tcp_summary){.profile = profile, .node = node, .rank = rank, .folded_weight = NONE};
    return summary;
}

static int64_t lifetime_of(const struct tcp_connection *connection)
{
    return known(connection->first_ns) ? connection->last_ns - connection->first_ns : NONE;
}

static int64_t retransmits_of(const struct tcp_connection *connection)
{
    return connection->streams[0].repeated_segments + connection->streams[1].repeated_segments;
}

static int64_t bytes_of(const struct tcp_connection *connection)
{
    return connection->streams[0].unique_bytes + connection->streams[1].unique_bytes;
}

static void count_in_totals(const struct tcp_connection *connection, struct totals *totals)
{
    struct net_counters *net = &totals->counters.net;
    bool established = !connection_is_unanswered(connection);
    bool ended = connection_has_ended(connection);

    value_add(&totals->connections, 1);
    value_add(&net->tcp_tx_bytes, bytes_of(connection));
    value_add(&net->retransmits, retransmits_of(connection));
    value_add(&net->connects, connection_began_here(connection));
    value_add(&net->accepts, connection->has_client && established);
    value_add(&net->failed_connects, !established);
    value_add(&net->closes, established && ended);
    value_add(&net->open_connections, established && !ended);
    histogram_add(&net->connect_latency_ns, connection->handshake_ns);
    if (established && ended && connection->has_client)
        histogram_add(&net->lifetime_ns, lifetime_of(connection));
}

static void flush_flows(struct tcp_summary *summary)
{
    struct held_flow *flow, *next;
    char client[INET6_ADDRSTRLEN], server[INET6_ADDRSTRLEN];

    HASH_ITER (hh, summary->flows, flow, next) {
        struct flow_row key = {
            .node = summary->node,
            .launch = origin_launch(summary->rank),
            .rank = summary->rank,
            .role = "client",
            .local = address_format(AF_INET6, flow->key.addresses[0], client),
            .remote = address_format(AF_INET6, flow->key.addresses[1], server),
            .port = flow->key.ports[1],
        };

        record_merge(traffic_columns, &profile_flows(summary->profile, &key)->traffic,
                     &flow->traffic);
        HASH_DELETE(hh, summary->flows, flow);
        free(flow);
    }
    table_bound(&summary->profile->flows);
}

static struct traffic *traffic_of(struct tcp_summary *summary, const struct connection_key *key)
{
    unsigned hash = span_hash(span_at(key, sizeof *key));
    struct held_flow *flow;

    HASH_FIND_BYHASHVALUE(hh, summary->flows, key, sizeof *key, hash, flow);
    if (flow)
        return &flow->traffic;
    if (HASH_COUNT(summary->flows) == MAX_HELD_FLOWS)
        flush_flows(summary);
    flow = xcalloc(1, sizeof *flow);
    flow->key = *key;
    flow->traffic.connect_us = NONE;
    HASH_ADD_BYHASHVALUE(hh, summary->flows, key, sizeof *key, hash, flow);
    return &flow->traffic;
}

static void count_in_flow(struct tcp_summary *summary, const struct tcp_connection *connection)
{
    const uint16_t *ports = connection->key.ports;
    int client =
        connection->has_client ? connection->client : port_seems_server(ports[0], ports[1]);
    struct connection_key key = {.ports[1] = ports[!client]};

    memcpy(key.addresses[0], connection->key.addresses[client], sizeof key.addresses[0]);
    memcpy(key.addresses[1], connection->key.addresses[!client], sizeof key.addresses[1]);

    struct traffic *traffic = traffic_of(summary, &key);
    value_add(connection_is_unanswered(connection) ? &traffic->failed_connects
                                                   : &traffic->connections,
              1);
    value_add(&traffic->tx_bytes, connection->streams[client].unique_bytes);
    value_add(&traffic->rx_bytes, connection->streams[!client].unique_bytes);
    value_add(&traffic->retransmits, retransmits_of(connection));
    if (known(connection->handshake_ns))
        value_add(&traffic->connect_us, connection->handshake_ns / 1000);
}

static void count_in_row(struct connection_row *row, const struct tcp_connection *connection)
{
    bool open = !connection_has_ended(connection) && !connection_is_unanswered(connection);

    row->open = value_max(row->open, open);
    value_add(&row->tx_bytes, connection->streams[connection->client].unique_bytes);
    value_add(&row->rx_bytes, connection->streams[!connection->client].unique_bytes);
    value_add(&row->retransmits, retransmits_of(connection));
    value_add(&row->packets, connection->packets);
    row->connect_latency_ns = value_max(row->connect_latency_ns, connection->handshake_ns);
    row->lifetime_ns = value_max(row->lifetime_ns, lifetime_of(connection));
}

static void fold(struct tcp_summary *summary, const struct tcp_connection *connection)
{
    if (!summary->other)
        summary->other =
            profile_connections(summary->profile, &(struct connection_row){.row.other = true});
    summary->other->row.folded_rows++;
    count_in_row(summary->other, connection);
}

static int64_t weight_of(const struct tcp_connection *connection)
{
    return bytes_of(connection) + RETRANSMIT_WEIGHT * retransmits_of(connection);
}

static int compare_weights(const void *left, const void *right)
{
    const struct tcp_connection *a = left, *b = right;

    if (weight_of(a) != weight_of(b))
        return weight_of(a) < weight_of(b) ? 1 : -1;
    return memcmp(&a->key, &b->key, sizeof a->key);
}

static void fold_lightest(struct tcp_summary *summary)
{
    if (summary->heaviest_count <= connections_spec.limit)
        return;
    qsort(summary->heaviest, summary->heaviest_count, sizeof *summary->heaviest, compare_weights);
    summary->folded_weight = weight_of(&summary->heaviest[connections_spec.limit - 1]);
    while (summary->heaviest_count > connections_spec.limit)
        fold(summary, &summary->heaviest[--summary->heaviest_count]);
}

static void add_if_heavy(struct tcp_summary *summary, const struct tcp_connection *connection)
{
    if (weight_of(connection) <= summary->folded_weight) {
        fold(summary, connection);
        return;
    }
    if (summary->heaviest_count % CONNECTIONS_AT_A_TIME == 0)
        summary->heaviest =
            xreallocarray(summary->heaviest, summary->heaviest_count + CONNECTIONS_AT_A_TIME,
                          sizeof *summary->heaviest);
    summary->heaviest[summary->heaviest_count++] = *connection;
    if (summary->heaviest_count == 2 * connections_spec.limit)
        fold_lightest(summary);
}

void tcp_summary_add(struct tcp_summary *summary, const struct tcp_connection *connection)
{
    count_in_totals(connection, &summary->profile->totals);
    count_in_flow(summary, connection);
    add_if_heavy(summary, connection);
}

void tcp_summary_merge(struct tcp_summary *into, struct tcp_summary *from)
{
    struct held_flow *flow, *next;

    for (size_t i = 0; i < from->heaviest_count; i++)
        add_if_heavy(into, &from->heaviest[i]);
    HASH_ITER (hh, from->flows, flow, next) {
        record_merge(traffic_columns, traffic_of(into, &flow->key), &flow->traffic);
        HASH_DELETE(hh, from->flows, flow);
        free(flow);
    }
    profile_merge(into->profile, from->profile);
    free(from->heaviest);
    free(from);
}

static char *format_end(const struct connection_key *key, int end)
{
    char address[INET6_ADDRSTRLEN];

    return address_with_port(address_format(AF_INET6, key->addresses[end], address),
                             key->ports[end]);
}

static void flush_connection(struct tcp_summary *summary, const struct tcp_connection *connection)
{
    struct connection_row *row = table_new_row(&summary->profile->connections);

    row->local = format_end(&connection->key, connection->client);
    row->remote = format_end(&connection->key, !connection->client);
    row->start_us = known(connection->first_ns) ? connection->first_ns / 1000 : NONE;
    row->rank = summary->rank;
    text_set(&row->node, summary->node);
    text_set(&row->launch, origin_launch(summary->rank));
    text_set(&row->role, connection->has_client ? "client" : NULL);
    count_in_row(row, connection);
    table_insert(&summary->profile->connections, row);
}

struct profile *tcp_summary_finish(struct tcp_summary *summary)
{
    struct profile *profile = summary->profile;

    flush_flows(summary);
    fold_lightest(summary);
    for (size_t i = 0; i < summary->heaviest_count; i++)
        flush_connection(summary, &summary->heaviest[i]);
    free(summary->heaviest);
    free(summary);
    return profile;
}
