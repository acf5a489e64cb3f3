/* Sums finished connections, and makes a profile of them. Formatting an address costs as much as
 * twenty packets, so it waits until the end, and is done only for the rows that are kept. */
#pragma once

#include "lib/import/capture/connection.h"
#include "lib/profile/profile.h"

struct tcp_summary {
    struct profile *profile; /* holds the totals, and whatever its owner adds */
    const char *node;
    int64_t rank;

    struct tcp_connection *heaviest; /* their streams' ranges are not kept */
    size_t heaviest_count;
    int64_t folded_weight; /* connections up to this weight go straight to `other` */
    struct connection_row *other;
    struct held_flow *flows;
};

/* `node` may be NULL, and `rank` NONE. */
struct tcp_summary *tcp_summary_create(const char *node, int64_t rank);
void tcp_summary_add(struct tcp_summary *summary, const struct tcp_connection *connection);
/* These destroy `from`, and the summary. */
void tcp_summary_merge(struct tcp_summary *into, struct tcp_summary *from);
struct profile *tcp_summary_finish(struct tcp_summary *summary);
