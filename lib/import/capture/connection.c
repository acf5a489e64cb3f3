#include "lib/import/capture/connection.h"

#include <netinet/tcp.h>

static bool is_opening(uint8_t flags)
{
    return (flags & (TH_SYN | TH_ACK)) == TH_SYN;
}

bool connection_began_here(const struct tcp_connection *connection)
{
    return connection->flags[connection->client] & TH_SYN && connection->has_client;
}

/* The client's first plain ACK ends the handshake: one round trip, wherever it is captured. */
static bool ends_handshake(const struct tcp_connection *connection, const struct segment *segment)
{
    return segment->from == connection->client && !(connection->flags[segment->from] & TH_ACK) &&
           (segment->flags & (TH_SYN | TH_ACK | TH_RST)) == TH_ACK &&
           connection_began_here(connection) && connection->flags[!segment->from] & TH_SYN &&
           known(connection->first_ns) && known(segment->time_ns);
}

int64_t connection_add(struct tcp_connection *connection, const struct segment *segment)
{
    bool syn = segment->flags & TH_SYN;

    if (connection->packets++ == 0) {
        connection->client = segment->from;
        connection->first_ns = connection->last_ns = connection->handshake_ns = NONE;
    }
    if (syn && !connection->has_client) {
        connection->client = is_opening(segment->flags) ? segment->from : !segment->from;
        connection->has_client = true;
    }
    if (syn)
        connection->initial_sequence[segment->from] = segment->sequence;
    if (ends_handshake(connection, segment))
        connection->handshake_ns = or_zero(segment->time_ns - connection->first_ns);
    connection->flags[segment->from] |= segment->flags;
    connection->first_ns = value_min(connection->first_ns, segment->time_ns);
    connection->last_ns = value_max(connection->last_ns, segment->time_ns);

    /* The payload of a reset is a diagnostic, not part of the stream. */
    if (segment->payload_bytes == 0 || segment->flags & TH_RST)
        return 0;
    return stream_add(&connection->streams[segment->from], segment->sequence + syn,
                      segment->payload_bytes);
}

bool connection_has_ended(const struct tcp_connection *connection)
{
    const uint8_t *flags = connection->flags;

    return (flags[0] | flags[1]) & TH_RST || flags[0] & flags[1] & TH_FIN;
}

bool connection_is_replaced_by(const struct tcp_connection *connection,
                               const struct segment *segment)
{
    uint8_t sent = connection->flags[segment->from];

    if (!is_opening(segment->flags))
        return false;
    if (sent & TH_SYN)
        return segment->sequence != connection->initial_sequence[segment->from];
    return sent != 0 || connection_has_ended(connection);
}

bool connection_is_unanswered(const struct tcp_connection *connection)
{
    return connection_began_here(connection) &&
           !(connection->flags[!connection->client] & TH_SYN) &&
           !(connection->flags[connection->client] & TH_ACK);
}
