/* The table of rules. A new rule is a line here and a function, check_ID, in rules/.
 *
 * Rules run in this order, and time that one has explained is not there for the next. So a cause
 * comes before its symptoms, and a precise diagnosis before a general one. */
#pragma once

#include "lib/findings/analysis.h"

/* How a rule knows its cost, which decides how small a cost can be believed. */
enum basis {
    BASIS_TIMED,
    BASIS_SAMPLED,
};

// clang-format off
/* X(id, basis) */
#define RULES(X) \
    X(slow_filesystem, TIMED) \
    X(repeated_startup, TIMED) \
    X(slow_loading, TIMED) \
    X(fsync_storm, TIMED) \
    X(open_close_storm, TIMED) \
    X(file_flood, TIMED) \
    X(metadata_time, TIMED) \
    X(failed_lookups, TIMED) \
    X(rereading, TIMED) \
    X(backward_io, TIMED) \
    X(random_io, TIMED) \
    X(small_io, TIMED) \
    X(same_file_read, TIMED) \
    X(misaligned_io, TIMED) \
    X(one_rank_io, TIMED) \
    X(io_imbalance, TIMED) \
    X(io_straggler, TIMED) \
    X(failed_connects, TIMED) \
    X(slow_connects, TIMED) \
    X(connection_churn, TIMED) \
    X(retransmits, TIMED) \
    X(stall, SAMPLED) \
    X(io_share, SAMPLED) \
    X(process_churn, SAMPLED) \
    X(starved_main, SAMPLED) \
    X(shared_cores, SAMPLED) \
    X(cpu_contention, SAMPLED) \
    X(idle_nodes, SAMPLED) \
    X(straggler_node, SAMPLED) \
    X(imbalance, SAMPLED) \
    X(mpi_over_tcp, SAMPLED) \
    X(mpi_share, SAMPLED) \
    X(serial_code, SAMPLED) \
    X(idle_cores, SAMPLED) \
    X(low_cpu_use, SAMPLED) \
    X(out_of_memory, TIMED) \
    X(memory_growth, TIMED) \
    X(memory_near_limit, TIMED) \
    X(memory_unused, TIMED) \
    X(gpu_not_measured, TIMED)
// clang-format on

/* A rule that sees nothing leaves the draft's message empty. */
#define AS_RULE_FUNCTION(id, basis) void check_##id(struct analysis *, struct finding_draft *);
RULES(AS_RULE_FUNCTION)

/* Adds the verdict, unless a finding is a warning or worse. */
void verdict_add(const struct analysis *analysis, struct profile *profile);
