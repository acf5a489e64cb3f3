#include "spank/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/util/clock.h"

#define LONGEST_WAIT_S 3600.0

int64_t deadline_after(double seconds)
{
    return clock_monotonic_us() + (int64_t)(MIN(seconds, LONGEST_WAIT_S) * US_PER_S);
}

bool fd_wait(int fd, short events, int64_t deadline_us)
{
    struct pollfd wanted = {.fd = fd, .events = events};
    int ready;

    do {
        int64_t left_ms = (deadline_us - clock_monotonic_us() + 999) / 1000;

        ready = poll(&wanted, 1, (int)MAX(left_ms, 0));
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
}

/* Copies each descriptor above all the targets first, so that none is overwritten before its turn.
 */
static int arrange_fds(posix_spawn_file_actions_t *actions, const struct child_command *child,
                       int pipe_fd)
{
    int spare = MAX(pipe_fd, CHILD_FD_COUNT) + 1, failure = 0;

    for (int i = 0; i < CHILD_FD_COUNT; i++)
        spare = MAX(spare, child->fds[i] + 1);
    for (int i = 0; i < CHILD_FD_COUNT; i++) {
        int fd = child->fds[i] == CHILD_PIPE ? pipe_fd : child->fds[i];

        failure |= fd == CHILD_NULL ? posix_spawn_file_actions_addopen(actions, spare + i,
                                                                       "/dev/null", O_RDWR, 0)
                                    : posix_spawn_file_actions_adddup2(actions, fd, spare + i);
    }
    for (int i = 0; i < CHILD_FD_COUNT; i++)
        failure |= posix_spawn_file_actions_adddup2(actions, spare + i, i) |
                   posix_spawn_file_actions_addclose(actions, spare + i);
    return failure ? EMFILE : 0;
}

/* Returns 0 or an error number. */
static int spawn(const struct child_command *child, int pipe_fd, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    int failure = arrange_fds(&actions, child, pipe_fd);
    if (!failure)
        failure = posix_spawn(pid, child->argv[0], &actions, &attributes, child->argv,
                              child->environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* The pipe closes a moment before the process can be reaped. */
static int reap(pid_t pid)
{
    int64_t deadline_us = deadline_after(1);
    int status = 0;

    while (waitpid(pid, &status, WNOHANG) == 0 && clock_monotonic_us() < deadline_us)
        usleep(200);
    return status;
}

int child_run(const struct child_command *child, int64_t deadline_us, struct error *error)
{
    int ends[2];
    pid_t pid;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(error, "cannot run %s", child->argv[0]);
    int failure = spawn(child, ends[1], &pid);
    close(ends[1]);
    if (!failure && !fd_wait(ends[0], POLLIN, deadline_us)) {
        kill(pid, SIGKILL);
        reap(pid);
        failure = ETIMEDOUT;
    }
    close(ends[0]);
    errno = failure;
    return failure ? error_errno(error, "cannot run %s", child->argv[0]) : reap(pid);
}
