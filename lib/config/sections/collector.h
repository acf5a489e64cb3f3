/* [collector]: the process and net layers, and when the collector ends. */
#pragma once

// clang-format off
#define COLLECTOR_KEYS(X) \
    X(REAL, linger_s, "60", "How long the collector stays after its last step.") \
    X(REAL, first_checkpoint_s, "10", "When a step's first checkpoint is made, and the shortest gap.") \
    X(REAL, max_checkpoint_gap_s, "900", "The longest gap between checkpoints.") \
    X(INT, max_processes, "4096", "Running processes of one step that are told apart on a node.")
// clang-format on
