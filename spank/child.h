/* Running another program from inside srun or stepd, which have threads, block signals and may reap
 * any child. A child is therefore followed through a pipe that it holds open. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/util/error.h"

enum {
    CHILD_FD_COUNT = 5,
    CHILD_NULL = -1, /* /dev/null */
    CHILD_PIPE = -2, /* the pipe whose closing ends the wait */
};

struct child_command {
    char *const *argv; /* the first is the program's path */
    char *const *environment;
    int fds[CHILD_FD_COUNT]; /* what becomes the child's 0, 1, 2, ... */
};

/* Returns the child's wait status, 0 if someone else reaped it, or -1. Kills it at the deadline,
 * and then fails with errno ETIMEDOUT. */
int child_run(const struct child_command *child, int64_t deadline_us, struct error *error);

/* Waits for poll's `events` until the monotonic clock reaches the deadline. */
bool fd_wait(int fd, short events, int64_t deadline_us);
int64_t deadline_after(double seconds);
