/* Sums the rows of one node's logs. The tools see the same processes and connections from different
 * sides, so what one log lacks is taken from another when the profile is made. */
#pragma once

#include "lib/import/bcc/bcc.h"

struct bcc_node {
    const char *name;
    int64_t rank;
    struct profile *profile; /* the totals, the connections and the processes flushed so far */
    bool tools[BCC_TOOL_COUNT];
    int64_t first_us[2], last_us[2]; /* by undated timeline */
    struct bcc_process *processes;
    size_t process_count;
    struct bcc_peers *peers;
};

void bcc_node_add(struct bcc_node *node, const struct bcc_row *row, int64_t time_ns);

/* peers.c: who talked to whom. */
struct bcc_peers *bcc_peers_create(void);
void bcc_peers_destroy(struct bcc_peers *peers);
void bcc_peers_add(struct bcc_node *node, const struct bcc_row *row);
void bcc_peers_flush(const struct bcc_node *node, struct profile *profile);
