/* Follows the TCP connections of some share of a capture. It belongs to one thread, and its result
 * depends only on the segments that it is given and their order. */
#pragma once

#include "lib/import/capture/tcp_summary.h"

enum {
    TRACKER_MAX_CONNECTIONS = 1 << 19 /* sure to be kept at one time, over all trackers */
};

/* One of `shares` trackers. `node` may be NULL, and `rank` NONE. */
struct tracker *tracker_create(const char *node, int64_t rank, int shares);
void tracker_add(struct tracker *tracker, const struct segment *segment);
/* For a segment that will soon be added, these start fetching its place in the index, and then its
 * connection. */
void tracker_fetch_slot(const struct tracker *tracker, const struct segment *segment);
void tracker_fetch_connection(const struct tracker *tracker, const struct segment *segment);
/* Destroys the tracker. */
struct tcp_summary *tracker_finish(struct tracker *tracker);
