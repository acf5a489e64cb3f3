/* What differs between two runs, the largest difference in time first. */
#pragma once

#include "lib/profile/profile.h"

// clang-format off
#define CHANGE_COLUMNS(X) \
    X(CHOICE, kind, KEY, "time|file|syscall|network|library|wait", "What sort of thing changed.") \
    X(TEXT, name, KEY, "", "Which.") \
    X(INT, a_calls, SUM, "", "Its calls in the first run.") \
    X(INT, b_calls, SUM, "", "And in the second.") \
    X(INT, a_ns, SUM, "ns", "Its time in the first run: for the average rank if kind is time, else of all.") \
    X(INT, b_ns, SUM, "ns", "And in the second.") \
    X(BOOL, a_lower_bound, MAX, "", "The first run made calls that were not traced.") \
    X(BOOL, b_lower_bound, MAX, "", "The second did.") \
    X(TEXT, cause, SAME, "", "More or fewer calls, or slower or faster ones: whichever explains most.")
// clang-format on

DECLARE_ROW(change_row, CHANGE_COLUMNS);

/* Whether it has numbers of calls and a cause, or only times. */
bool change_is_of_calls(const struct change_row *change);

/* Only what both runs measured is compared. Free the table with table_clear. */
struct table changes_between(const struct profile *a, const struct profile *b);
