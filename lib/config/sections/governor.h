/* [governor]: the overhead budget of the io and syscalls layers. */
#pragma once

#define GOVERNOR_KEYS(X)                                                               \
    X(REAL, budget_percent, "1", "The share of each CPU that syscall hooks may take.") \
    X(REAL, burst_s, "0.2", "The time that they may take of a CPU at once, ahead of that.")
