/* Sums finished connections, and makes a profile of them. Spelling out an address costs as much as
 * twenty packets, so it waits until the end, and is done only for the rows that are kept. */
#pragma once

#include "lib/import/capture/connection.h"
#include "lib/profile/profile.h"

struct ledger {
    struct profile *profile; /* holds the totals, and whatever its owner adds */
    const char *node;
    int64_t rank;

    struct connection *heaviest; /* their streams' ranges are not kept */
    size_t heaviest_count;
    int64_t folded_weight; /* a connection that weighs no more has no chance of a row */
    struct connection_row *other;
    struct ledger_flow *flows;
};

/* `node` may be NULL, and `rank` NONE. */
struct ledger *ledger_create(const char *node, int64_t rank);
void ledger_add(struct ledger *ledger, const struct connection *connection);
/* These destroy `from`, and the ledger. */
void ledger_merge(struct ledger *into, struct ledger *from);
struct profile *ledger_finish(struct ledger *ledger);
