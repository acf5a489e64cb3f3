/* Libraries that one run had in place of the other's: another BLAS, or another MPI. */
#pragma once

#include "lib/profile/profile.h"

// clang-format off
#define SWAP_COLUMNS(X) \
    X(TEXT, kind, KEY, "", "What both libraries are, such as blas or mpi.") \
    X(TEXT, a_name, SAME, "", "The one that took most CPU time in the first run.") \
    X(TEXT, b_name, SAME, "", "And in the second.") \
    X(SECONDS, a_cpu, SUM, "s", "CPU time in all libraries of that kind, in the first run.") \
    X(SECONDS, b_cpu, SUM, "s", "And in the second.")
// clang-format on

DECLARE_ROW(swap_row, SWAP_COLUMNS);

/* Free the table with table_clear. */
struct table library_swaps_between(const struct profile *a, const struct profile *b);
/* A swap's kind as people write it: "BLAS". */
const char *library_kind_title(const char *kind);
