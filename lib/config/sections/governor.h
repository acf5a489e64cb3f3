/* [governor]: the overhead budget of the io and syscalls layers. */
#pragma once

#define GOVERNOR_KEYS(X) \
    X(REAL, budget_percent, "1", "The share of each CPU that syscall hooks may take.")
