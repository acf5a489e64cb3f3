#include "lib/import/capture/connection.h"

#include <netinet/tcp.h>
#include <stdlib.h>

#include "lib/import/origin.h"
#include "lib/import/ports.h"
#include "lib/util/address.h"
#include "lib/util/text.h"

static bool is_opening(uint8_t flags)
{
    return (flags & (TH_SYN | TH_ACK)) == TH_SYN;
}

static bool began_here(const struct connection *connection)
{
    return connection->flags[connection->near] & TH_SYN && connection->has_client;
}

/* The client's first plain ACK ends the handshake: a full round trip, wherever it is watched from.
 */
static bool ends_handshake(const struct connection *connection, const struct segment *segment)
{
    return segment->from == connection->near && !(connection->flags[segment->from] & TH_ACK) &&
           (segment->flags & (TH_SYN | TH_ACK | TH_RST)) == TH_ACK && began_here(connection) &&
           connection->flags[!segment->from] & TH_SYN && known(connection->first_ns) &&
           known(segment->time_ns);
}

int64_t connection_add(struct connection *connection, const struct segment *segment)
{
    bool syn = segment->flags & TH_SYN;

    if (connection->packets++ == 0) {
        connection->near = segment->from;
        connection->first_ns = connection->last_ns = connection->handshake_ns = NONE;
    }
    if (syn && !connection->has_client) {
        connection->near = is_opening(segment->flags) ? segment->from : !segment->from;
        connection->has_client = true;
    }
    if (syn)
        connection->initial_sequence[segment->from] = segment->sequence;
    if (ends_handshake(connection, segment))
        connection->handshake_ns = or_zero(segment->time_ns - connection->first_ns);
    connection->flags[segment->from] |= segment->flags;
    connection->first_ns = value_min(connection->first_ns, segment->time_ns);
    connection->last_ns = value_max(connection->last_ns, segment->time_ns);

    /* What a reset carries is an explanation, not part of the stream. */
    if (segment->payload_bytes == 0 || segment->flags & TH_RST)
        return 0;
    return stream_add(&connection->streams[segment->from], segment->sequence + syn,
                      segment->payload_bytes);
}

bool connection_has_ended(const struct connection *connection)
{
    const uint8_t *flags = connection->flags;

    return (flags[0] | flags[1]) & TH_RST || flags[0] & flags[1] & TH_FIN;
}

bool connection_is_replaced_by(const struct connection *connection, const struct segment *segment)
{
    uint8_t sent = connection->flags[segment->from];

    if (!is_opening(segment->flags))
        return false;
    if (sent & TH_SYN)
        return segment->sequence != connection->initial_sequence[segment->from];
    return sent != 0 || connection_has_ended(connection);
}

/* An attempt that got no SYN back, and went no further. */
static bool is_unanswered(const struct connection *connection)
{
    return began_here(connection) && !(connection->flags[!connection->near] & TH_SYN) &&
           !(connection->flags[connection->near] & TH_ACK);
}

static int64_t lifetime_of(const struct connection *connection)
{
    return known(connection->first_ns) ? connection->last_ns - connection->first_ns : NONE;
}

static int64_t retransmits_of(const struct connection *connection)
{
    return connection->streams[0].repeated_segments + connection->streams[1].repeated_segments;
}

static void count_in_totals(const struct connection *connection, struct totals *totals)
{
    struct net_counters *net = &totals->counters.net;
    bool established = !is_unanswered(connection), ended = connection_has_ended(connection);

    value_add(&totals->connections, 1);
    value_add(&net->tcp_tx_bytes,
              connection->streams[0].unique_bytes + connection->streams[1].unique_bytes);
    value_add(&net->retransmits, retransmits_of(connection));
    value_add(&net->connects, began_here(connection));
    value_add(&net->accepts, connection->has_client && established);
    value_add(&net->failed_connects, !established);
    value_add(&net->closes, established && ended);
    value_add(&net->open_connections, established && !ended);
    histogram_add(&net->connect_latency_ns, connection->handshake_ns);
    if (established && ended && connection->has_client)
        histogram_add(&net->lifetime_ns, lifetime_of(connection));
}

static void list_flow(const struct connection *connection, const struct connection_listing *listing,
                      char addresses[2][INET6_ADDRSTRLEN])
{
    const uint16_t *ports = connection->key.ports;
    int client = connection->has_client ? connection->near : port_seems_server(ports[0], ports[1]);
    struct flow_row *flow =
        profile_flows(listing->profile, &(struct flow_row){
                                            .node = listing->node,
                                            .launch = origin_launch(listing->rank),
                                            .rank = listing->rank,
                                            .role = "client",
                                            .local = addresses[client],
                                            .remote = addresses[!client],
                                            .port = ports[!client],
                                        });
    struct traffic *traffic = &flow->traffic;

    value_add(&traffic->connections, !is_unanswered(connection));
    value_add(&traffic->failed_connects, is_unanswered(connection));
    value_add(&traffic->tx_bytes, connection->streams[client].unique_bytes);
    value_add(&traffic->rx_bytes, connection->streams[!client].unique_bytes);
    value_add(&traffic->retransmits, retransmits_of(connection));
    if (known(connection->handshake_ns))
        value_add(&traffic->connect_us, connection->handshake_ns / 1000);
    table_bound(&listing->profile->flows);
}

static struct connection_row *own_row(const struct connection *connection,
                                      const struct connection_listing *listing,
                                      char addresses[2][INET6_ADDRSTRLEN])
{
    int near = connection->near;
    char *local = address_with_port(addresses[near], connection->key.ports[near]);
    char *remote = address_with_port(addresses[!near], connection->key.ports[!near]);
    struct connection_row *row = profile_connections(
        listing->profile,
        &(struct connection_row){
            .node = listing->node,
            .local = local,
            .remote = remote,
            .start_us = known(connection->first_ns) ? connection->first_ns / 1000 : NONE,
        });

    text_set(&row->role, connection->has_client ? "client" : NULL);
    text_set(&row->launch, origin_launch(listing->rank));
    row->rank = listing->rank;
    free(local);
    free(remote);
    return row;
}

/* Once the table is full, it is a waste to spell out a row that the next trim would fold. */
static void trim_connections(struct connection_listing *listing)
{
    struct table *table = &listing->profile->connections;

    if (table_count(table) <= 2 * table->spec->limit)
        return;
    table_trim(table, table->spec->limit);
    listing->folded_bytes = NONE;
    TABLE_FOR_EACH (const struct connection_row, row, table)
        if (!row->row.other)
            listing->folded_bytes = value_min(listing->folded_bytes, row->tx_bytes + row->rx_bytes);
}

void connection_list(const struct connection *connection, struct connection_listing *listing)
{
    const struct stream *sent = &connection->streams[connection->near];
    const struct stream *received = &connection->streams[!connection->near];
    char addresses[2][INET6_ADDRSTRLEN];
    struct connection_row *row;

    for (int end = 0; end < 2; end++)
        address_format(AF_INET6, connection->key.addresses[end], addresses[end]);
    count_in_totals(connection, &listing->profile->totals);
    list_flow(connection, listing, addresses);

    if (sent->unique_bytes + received->unique_bytes > listing->folded_bytes ||
        retransmits_of(connection) > 0) {
        row = own_row(connection, listing, addresses);
    } else {
        row = table_other(&listing->profile->connections);
        row->row.folded_rows++;
    }
    row->open =
        value_max(row->open, !connection_has_ended(connection) && !is_unanswered(connection));
    value_add(&row->tx_bytes, sent->unique_bytes);
    value_add(&row->rx_bytes, received->unique_bytes);
    value_add(&row->retransmits, retransmits_of(connection));
    value_add(&row->packets, connection->packets);
    row->connect_latency_ns = value_max(row->connect_latency_ns, connection->handshake_ns);
    row->lifetime_ns = value_max(row->lifetime_ns, lifetime_of(connection));
    trim_connections(listing);
}
