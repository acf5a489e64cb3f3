/* What a pulse keeps of a profile, and the event of the live stream that is made of it: one node's
 * running totals, without histograms or tables. */
#pragma once

#include "lib/profile/profile.h"

// clang-format off
#define PULSE_COLUMNS(X) \
    X(TEXT, step, SAME, "", "The step.") \
    X(TEXT, run, SAME, "", "Its run.") \
    X(INT, node_count, SAME, "", "Its nodes.") \
    X(INLINE, part, part, "", "") \
    X(TIME, start, SAME, "s", "When the step began on this node.") \
    X(TIME, time, SAME, "s", "The moment that the figures reach to.") \
    X(WORDS, layers, SUM, "", "The layers that are measured.") \
    X(REAL, syscall_coverage, SAME, "", "Below 1, file and syscall figures are lower bounds.") \
    X(INT, fabric_rx_bytes, SAME, "B", "Received on RDMA ports, node-wide.") \
    X(INT, fabric_tx_bytes, SAME, "B", "Sent on them, node-wide.") \
    X(SECONDS, suspended, SAME, "s", "The time for which Slurm has stopped it.") \
    X(WORDS, uncounted_io, SUM, "", "Ways of file I/O that it used, and that no bytes count.") \
    X(OPTIONAL, progress, job_progress, "", "When it last did any work here, and its waits since.") \
    X(NESTED, totals, totals, "", "The step's sums on this node.") \
    X(OPTIONAL, node_wide, node_wide, "", "The whole node, other jobs included.")
// clang-format on

DECLARE_RECORD(pulse, PULSE_COLUMNS);

/* One line of JSON, to be freed, for any part that has figures. Nulls are left out. */
char *pulse_describe(const struct profile *part);

/* Whether a pulse holds this table of the profile. */
bool pulse_holds(const struct profile *profile, const struct table *table);
/* Empties the others. */
void pulse_drop_tables(struct profile *profile);
