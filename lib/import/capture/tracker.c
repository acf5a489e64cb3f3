#include "lib/import/capture/tracker.h"

#include <stdlib.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

/* As long as Linux keeps a closed connection for its late packets. */
#define LINGER_NS (60 * NS_PER_S)

enum {
    FIRST_CAPACITY = 256,
    CACHE_LINE_BYTES = 64,
};

/* A look-up is most of the work for a packet, and mostly cache misses. So the index is open
 * addressing over a dense array, which can be fetched ahead, rather than uthash's chains. */
struct index_slot {
    uint32_t hash;
    uint32_t number; /* the connection's place, from 1; 0 is an empty slot */
};

struct tracker {
    struct tcp_connection *connections;
    size_t count, capacity, max_connections;
    struct index_slot *slots; /* twice the capacity, which is a power of two */
    struct tcp_summary *summary;

    int64_t second; /* that the next two belong to, or NONE */
    int64_t new_bytes, retransmits;
};

static struct index_slot *next_slot(const struct tracker *tracker, size_t *place)
{
    return &tracker->slots[(*place)++ & (2 * tracker->capacity - 1)];
}

/* Leaves room for at least as many connections again. */
static void rebuild_index(struct tracker *tracker)
{
    for (tracker->capacity = FIRST_CAPACITY; tracker->capacity < 2 * tracker->count;)
        tracker->capacity *= 2;
    tracker->connections =
        xreallocarray(tracker->connections, tracker->capacity, sizeof *tracker->connections);
    free(tracker->slots);
    tracker->slots = xcalloc(2 * tracker->capacity, sizeof *tracker->slots);
    for (uint32_t i = 0; i < tracker->count; i++) {
        size_t place = tracker->connections[i].hash;
        struct index_slot *slot;

        while ((slot = next_slot(tracker, &place))->number)
            ;
        *slot = (struct index_slot){tracker->connections[i].hash, i + 1};
    }
}

struct tracker *tracker_create(const char *node, int64_t rank, int shares)
{
    struct tracker *tracker = xcalloc(1, sizeof *tracker);

    tracker->summary = tcp_summary_create(node, rank);
    rebuild_index(tracker);
    tracker->max_connections = TRACKER_MAX_CONNECTIONS / (size_t)shares;
    tracker->second = NONE;
    return tracker;
}

static void finish_connection(struct tracker *tracker, struct tcp_connection *connection)
{
    struct words *blind_spots = &tracker->summary->profile->quality.blind_spots;

    tcp_summary_add(tracker->summary, connection);
    for (int end = 0; end < 2; end++) {
        if (stream_missing_bytes(&connection->streams[end]) > 0)
            words_add(blind_spots, "The capture lacks some segments that were sent: the bytes "
                                   "are those that it holds.");
        if (connection->streams[end].forgot_holes)
            words_add(blind_spots, "A connection has over 4,096 holes: bytes that fill the oldest "
                                   "count as retransmitted.");
        stream_free(&connection->streams[end]);
    }
}

/* The most worth keeping come first. */
static int compare_activity(const void *left, const void *right)
{
    const struct tcp_connection *a = left, *b = right;

    if (connection_has_ended(a) != connection_has_ended(b))
        return connection_has_ended(a) - connection_has_ended(b);
    if (a->last_ns != b->last_ns)
        return a->last_ns < b->last_ns ? 1 : -1;
    return memcmp(&a->key, &b->key, sizeof a->key);
}

static void keep_most_active(struct tracker *tracker, size_t kept)
{
    qsort(tracker->connections, tracker->count, sizeof *tracker->connections, compare_activity);
    if (!connection_has_ended(&tracker->connections[kept]))
        words_add(&tracker->summary->profile->quality.blind_spots,
                  "More connections were open at once than the limit of 500,000: idle ones that "
                  "spoke again count twice.");
    while (tracker->count > kept)
        finish_connection(tracker, &tracker->connections[--tracker->count]);
}

static void make_room(struct tracker *tracker, int64_t now_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < tracker->count; i++) {
        struct tcp_connection *connection = &tracker->connections[i];

        if (connection_has_ended(connection) && now_ns - LINGER_NS > connection->last_ns)
            finish_connection(tracker, connection);
        else
            tracker->connections[kept++] = *connection;
    }
    tracker->count = kept;
    if (kept > tracker->max_connections)
        keep_most_active(tracker, tracker->max_connections);
    rebuild_index(tracker);
}

static void flush_second(struct tracker *tracker)
{
    struct profile *profile = tracker->summary->profile;
    int64_t time_us = tracker->second * US_PER_S;

    if (tracker->new_bytes && known(tracker->second))
        series_add(profile_job_series(profile, "tcp_tx_bytes"), time_us, tracker->new_bytes);
    if (tracker->retransmits && known(tracker->second))
        series_add(profile_job_series(profile, "retransmits"), time_us, tracker->retransmits);
    tracker->new_bytes = tracker->retransmits = 0;
}

void tracker_fetch_slot(const struct tracker *tracker, const struct segment *segment)
{
    __builtin_prefetch(next_slot(tracker, &(size_t){segment->hash}));
}

void tracker_fetch_connection(const struct tracker *tracker, const struct segment *segment)
{
    size_t place = segment->hash;
    const struct index_slot *slot;

    while ((slot = next_slot(tracker, &place))->number && slot->hash != segment->hash)
        ;
    for (size_t at = 0; slot->number && at < sizeof(struct tcp_connection); at += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)&tracker->connections[slot->number - 1] + at);
}

/* The segment's slot, or the empty one that it would get. */
static struct index_slot *slot_of(const struct tracker *tracker, const struct segment *segment)
{
    for (size_t place = segment->hash;;) {
        struct index_slot *slot = next_slot(tracker, &place);

        if (!slot->number ||
            (slot->hash == segment->hash && memcmp(&tracker->connections[slot->number - 1].key,
                                                   &segment->key, sizeof segment->key) == 0))
            return slot;
    }
}

static struct tcp_connection *connection_of(struct tracker *tracker, const struct segment *segment)
{
    struct index_slot *slot = slot_of(tracker, segment);

    if (slot->number) {
        struct tcp_connection *connection = &tracker->connections[slot->number - 1];

        if (!connection_is_replaced_by(connection, segment))
            return connection;
        finish_connection(tracker, connection);
    } else {
        if (tracker->count == tracker->capacity) {
            make_room(tracker, segment->time_ns);
            slot = slot_of(tracker, segment);
        }
        *slot = (struct index_slot){segment->hash, (uint32_t)++tracker->count};
    }
    tracker->connections[slot->number - 1] =
        (struct tcp_connection){.key = segment->key, .hash = segment->hash};
    return &tracker->connections[slot->number - 1];
}

void tracker_add(struct tracker *tracker, const struct segment *segment)
{
    struct tcp_connection *connection = connection_of(tracker, segment);
    int64_t repeats = connection->streams[segment->from].repeated_segments;
    int64_t second = known(segment->time_ns) ? segment->time_ns / NS_PER_S : NONE;

    if (second != tracker->second) {
        flush_second(tracker);
        tracker->second = second;
    }
    tracker->new_bytes += connection_add(connection, segment);
    tracker->retransmits += connection->streams[segment->from].repeated_segments - repeats;
}

struct tcp_summary *tracker_finish(struct tracker *tracker)
{
    struct tcp_summary *summary = tracker->summary;

    flush_second(tracker);
    for (size_t i = 0; i < tracker->count; i++)
        finish_connection(tracker, &tracker->connections[i]);
    free(tracker->connections);
    free(tracker->slots);
    free(tracker);
    return summary;
}
