#include "lib/import/capture/tracker.h"

#include <stdlib.h>
#include <sys/param.h>

#include "lib/import/capture/connection.h"
#include "lib/import/origin.h"
#include "lib/import/timeline.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"

/* As long as Linux keeps a closed connection for its late packets. */
#define LINGER_NS (60 * NS_PER_S)

enum {
    FIRST_SWEEP_AT = 1024
};

struct tracker {
    struct connection *connections;
    size_t sweep_at, max_connections;
    struct connection_listing listing;

    int64_t second_ns; /* the start of the second that these two are of, or NONE */
    int64_t new_bytes, retransmits;
};

bool packet_tally_add(struct packet_tally *tally, const struct packet *packet,
                      struct segment *segment)
{
    enum packet_kind kind = packet_decode(packet, segment);

    tally->by_kind[kind]++;
    if (packet->time_ns > 0) {
        tally->first_ns = MIN(tally->first_ns ?: INT64_MAX, packet->time_ns);
        tally->last_ns = MAX(tally->last_ns, packet->time_ns);
    }
    return kind == PACKET_TCP;
}

void packet_tally_list(const struct packet_tally *tally, struct profile *profile)
{
    struct words *blind_spots = &profile->quality.blind_spots;

    for (int kind = 0; kind < PACKET_KIND_COUNT; kind++)
        value_add(&profile->totals.packets, tally->by_kind[kind]);
    if (tally->first_ns)
        timeline_cover(profile, tally->first_ns / 1000, tally->last_ns / 1000);
    if (tally->by_kind[PACKET_UNREADABLE])
        words_add(blind_spots, "Some packets are fragments, malformed, or cut before the end of "
                               "their TCP header: their bytes are not counted.");
    if (tally->by_kind[PACKET_UNKNOWN_LINK])
        words_add(blind_spots, "Some packets are of a link type that dcprof cannot read.");
    origin_layers(profile, (const char *[]){"net", NULL});
}

struct tracker *tracker_create(const char *node, int64_t rank, int shares)
{
    struct tracker *tracker = xcalloc(1, sizeof *tracker);
    struct profile *profile = profile_create();
    struct net_counters *net = &profile->totals.counters.net;

    record_zero(net_counters_columns, net);
    net->tcp_rx_bytes = net->tcp_events = net->ipv6_events = NONE;
    profile->totals.connections = 0;
    tracker->listing = (struct connection_listing){profile, node, rank, NONE};
    tracker->sweep_at = FIRST_SWEEP_AT;
    tracker->max_connections = TRACKER_MAX_CONNECTIONS / (size_t)shares;
    tracker->second_ns = NONE;
    return tracker;
}

static void retire(struct tracker *tracker, struct connection *connection)
{
    struct words *blind_spots = &tracker->listing.profile->quality.blind_spots;

    connection_list(connection, &tracker->listing);
    for (int end = 0; end < 2; end++) {
        if (stream_missing_bytes(&connection->streams[end]) > 0)
            words_add(blind_spots, "The capture lacks some segments that were sent: the bytes "
                                   "are those that it holds.");
        if (connection->streams[end].forgot_holes)
            words_add(blind_spots, "A connection has over 4,096 holes: bytes that fill the oldest "
                                   "count as retransmitted.");
        stream_free(&connection->streams[end]);
    }
    HASH_DELETE(hh, tracker->connections, connection);
    free(connection);
}

static int compare_idleness(const struct connection *a, const struct connection *b)
{
    return (connection_has_ended(b) - connection_has_ended(a))
               ?: (a->last_ns > b->last_ns) - (a->last_ns < b->last_ns);
}

/* Runs each time the table has doubled, so it costs a constant for each connection. */
static void sweep(struct tracker *tracker, int64_t now_ns)
{
    struct connection *connection, *next;

    HASH_ITER (hh, tracker->connections, connection, next)
        if (connection_has_ended(connection) && now_ns - connection->last_ns > LINGER_NS)
            retire(tracker, connection);

    if (HASH_COUNT(tracker->connections) > tracker->max_connections * 3 / 4) {
        HASH_SORT(tracker->connections, compare_idleness);
        while (HASH_COUNT(tracker->connections) > tracker->max_connections / 2) {
            if (!connection_has_ended(tracker->connections))
                words_add(&tracker->listing.profile->quality.blind_spots,
                          "More connections were open at once than the limit of about a million: "
                          "idle ones that spoke again count twice.");
            retire(tracker, tracker->connections);
        }
    }
    tracker->sweep_at =
        MIN(MAX(2 * HASH_COUNT(tracker->connections), FIRST_SWEEP_AT), tracker->max_connections);
}

static void list_second(struct tracker *tracker)
{
    struct profile *profile = tracker->listing.profile;
    int64_t time_us = tracker->second_ns / 1000;

    if (tracker->new_bytes && known(tracker->second_ns))
        series_add(profile_job_series(profile, "tcp_tx_bytes"), time_us, tracker->new_bytes);
    if (tracker->retransmits && known(tracker->second_ns))
        series_add(profile_job_series(profile, "retransmits"), time_us, tracker->retransmits);
    tracker->new_bytes = tracker->retransmits = 0;
}

static struct connection *connection_of(struct tracker *tracker, const struct segment *segment)
{
    struct connection *connection;

    HASH_FIND_BYHASHVALUE(hh, tracker->connections, &segment->key, sizeof segment->key,
                          segment->hash, connection);
    if (connection && !connection_is_replaced_by(connection, segment))
        return connection;
    if (connection)
        retire(tracker, connection);
    if (HASH_COUNT(tracker->connections) >= tracker->sweep_at)
        sweep(tracker, segment->time_ns);

    connection = xcalloc(1, sizeof *connection);
    connection->key = segment->key;
    HASH_ADD_BYHASHVALUE(hh, tracker->connections, key, sizeof connection->key, segment->hash,
                         connection);
    return connection;
}

void tracker_add(struct tracker *tracker, const struct segment *segment)
{
    struct connection *connection = connection_of(tracker, segment);
    int64_t repeats = connection->streams[segment->from].repeated_segments;
    int64_t second_ns = known(segment->time_ns) ? segment->time_ns / NS_PER_S * NS_PER_S : NONE;

    if (second_ns != tracker->second_ns) {
        list_second(tracker);
        tracker->second_ns = second_ns;
    }
    tracker->new_bytes += connection_add(connection, segment);
    tracker->retransmits += connection->streams[segment->from].repeated_segments - repeats;
}

struct profile *tracker_finish(struct tracker *tracker)
{
    struct profile *profile = tracker->listing.profile;

    list_second(tracker);
    while (tracker->connections)
        retire(tracker, tracker->connections);
    free(tracker);
    return profile;
}
