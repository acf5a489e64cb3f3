/* [governor]: the overhead budgets of the hooks on system calls and in the scheduler. */
#pragma once

// clang-format off
#define GOVERNOR_KEYS(X) \
    X(REAL, budget_percent, "1", "The share of each CPU that syscall hooks may take.") \
    X(REAL, burst_s, "0.2", "The time that they may take of a CPU at once, ahead of that.") \
    X(REAL, scheduler_budget_percent, "0.02", "The share that the time layer's hooks may take.") \
    X(REAL, scheduler_burst_s, "0.01", "The time that those may take at once; 0 keeps them off.")
// clang-format on
