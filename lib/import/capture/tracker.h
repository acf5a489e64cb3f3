/* Follows the TCP connections of some share of a capture. It belongs to one thread, and its result
 * depends only on the segments that it is given and their order. */
#pragma once

#include "lib/import/capture/ledger.h"

enum {
    TRACKER_MAX_CONNECTIONS = 1 << 19 /* sure to be kept at one time, over all trackers */
};

/* What a reader saw before it handed the TCP segments on. `{0}` is nothing. */
struct packet_tally {
    int64_t by_kind[PACKET_KIND_COUNT];
    int64_t first_ns, last_ns; /* 0 until a packet has a time */
};

/* Decodes and counts the packet; true if it is a segment for a tracker. */
bool packet_tally_add(struct packet_tally *tally, const struct packet *packet,
                      struct segment *segment);
void packet_tally_list(const struct packet_tally *tally, struct profile *profile);

/* One of `shares` trackers. `node` may be NULL, and `rank` NONE. */
struct tracker *tracker_create(const char *node, int64_t rank, int shares);
void tracker_add(struct tracker *tracker, const struct segment *segment);
/* For a segment that will soon be added, these start fetching its place in the index, and then its
 * connection. */
void tracker_fetch_slot(const struct tracker *tracker, const struct segment *segment);
void tracker_fetch_connection(const struct tracker *tracker, const struct segment *segment);
/* Destroys the tracker. */
struct ledger *tracker_finish(struct tracker *tracker);
