/* The two ends of a line of strace: what comes before the call's name, and its result. */
#pragma once

#include "lib/import/span.h"

enum strace_kind {
    STRACE_CALL,
    STRACE_UNFINISHED,
    STRACE_RESUMED,
    STRACE_SIGNAL,
    STRACE_EXIT,
};

enum strace_clock {
    STRACE_NO_CLOCK,
    STRACE_TIME_OF_DAY, /* -t, -tt */
    STRACE_UNIX_TIME,   /* -ttt */
};

struct strace_head {
    int64_t pid; /* or NONE */
    enum strace_clock clock;
    int64_t clock_ns;
    bool clock_has_fraction;
    int64_t since_previous_ns; /* -r, or NONE */
    enum strace_kind kind;     /* never STRACE_UNFINISHED, which only the end tells */
    struct span name;
    struct span rest; /* after the parenthesis, "resumed>", "--- " or "+++ " */
};

bool strace_parse_head(struct span line, struct strace_head *head);

/* Offsets are into the text that was parsed, which may move as it grows. */
struct strace_tail {
    bool unfinished;
    bool returned; /* false for "= ?" */
    int64_t value;
    int64_t duration_ns; /* -T, or NONE */
    size_t arguments_end;
    size_t detail_at, detail_end; /* after the value: an errno, or what -y says of a descriptor */
    bool closed;                  /* nothing is missing from its end */
};

/* Looks from the right, and no further than `floor`, because quoted data can imitate a result.
 * A failure leaves `tail` undefined. */
bool strace_parse_tail(struct span text, size_t floor, struct strace_tail *tail);
