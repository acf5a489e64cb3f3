/* Why a process failed. A task is often a shell or a launcher, whose exit code only passes on the
 * end of a process below it, so the cause is handed from child to parent as each ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct failure {
    uint64_t time_ns; /* when the process that failed by itself ended; 0 if there is no failure */
    int wait_status;  /* that process's */
    bool out_of_memory;
    int64_t rank; /* or NONE */
};

/* A child's failure, which may turn out to be the cause of its parent's. */
struct child_failure {
    struct failure cause;
    int exit_code; /* the child's own */
    uint64_t end_ns;
    bool is_rank; /* the child was a rank that the parent started */
};

/* 128 + N after signal N, as a shell has it. */
int exit_code_of(int wait_status);

/* The cause of a process's failure: that of its child if it passed that on, or else `own`. */
struct failure failure_cause(const struct failure *own, const struct child_failure *child);
/* Keeps for a parent the first of its ranks to fail, or else the last child that was killed by a
 * signal or passed on a failure. */
void failure_keep(struct child_failure *kept, const struct child_failure *child);
