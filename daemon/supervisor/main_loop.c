/* dcprofd exits when it has nothing to do, and a step that connects at that very moment must not be
 * lost. Under systemd the socket outlives dcprofd, and systemd starts another dcprofd for the step.
 * Without systemd, the plugin connects only while it holds start.lock. dcprofd takes the same lock,
 * checks for a waiting step once more, and shuts the socket down. So a step either is seen by that
 * check, or has its connection refused and starts another dcprofd. */
#include "daemon/supervisor/main_loop.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/supervisor/listener.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"
#include "lib/wire/refusal.h"

#define START_LOCK_NAME "start.lock"

enum {
    COLLECTOR_ATTEMPTS = 3,
    REPORTER_ATTEMPTS = 10,
    REPORTER_FAILED_EXITS = 7,
    COLLECTOR_HEAD_START_US = US_PER_S / 2,
    LOCK_RETRY_US = 50000,
    COLLECTOR_GRACE_US = 2 * US_PER_S,
    STOP_GRACE_US = 4 * US_PER_S,
};

struct main_loop {
    struct supervisor *supervisor;
    bool shared_socket;
    int signal_fd;
    int lock_fd;
    int64_t stop_at; /* NEVER until SIGTERM */
    int64_t next_liveness_check_at;
};

static void start_collector(struct supervisor *supervisor, int64_t now)
{
    collector_start(supervisor, now);
    if (!supervisor->collector.pid)
        refuse_waiting_steps(STEP_LISTENER_FD, NULL);
}

static void check_liveness(struct main_loop *loop, int64_t now)
{
    struct supervisor *supervisor = loop->supervisor;

    if (now < loop->next_liveness_check_at)
        return;
    collector_check_liveness(supervisor, now);
    loop->next_liveness_check_at = supervisor_stall_deadline(supervisor, now);
}

static void child_changed(struct supervisor *supervisor, pid_t pid, int status, int64_t now)
{
    struct child *child = pid == supervisor->collector.pid  ? &supervisor->collector
                          : pid == supervisor->reporter.pid ? &supervisor->reporter
                                                            : NULL;

    if (WIFSTOPPED(status) || WIFCONTINUED(status)) {
        if (child)
            child->kill_at =
                WIFSTOPPED(status) ? supervisor_stall_deadline(supervisor, now) : NEVER;
    } else if (child == &supervisor->collector) {
        collector_ended(supervisor, status, now);
        if (child->quick_failures >= COLLECTOR_ATTEMPTS)
            refuse_waiting_steps(STEP_LISTENER_FD, NULL);
    } else if (child == &supervisor->reporter) {
        reporter_ended(supervisor, status, now);
    } else {
        relay_ended(supervisor, pid);
    }
}

static void begin_stopping(struct main_loop *loop, int64_t now)
{
    struct child *collector = &loop->supervisor->collector;

    loop->stop_at = now + STOP_GRACE_US;
    if (collector->pid) {
        kill(collector->pid, SIGTERM);
        collector->kill_at = now + COLLECTOR_GRACE_US;
    }
}

/* After an upgrade, a new reporter may reject this older dcprofd, or a newer dcprof.conf. On a busy
 * node dcprofd would never exit by itself, so it stops; the next step starts the installed one. */
static void stop_if_outdated(struct main_loop *loop, int64_t now)
{
    if (loop->supervisor->reporter.failed_exits < REPORTER_FAILED_EXITS || loop->stop_at != NEVER)
        return;
    log_line("the reporter keeps refusing to start; stopping");
    begin_stopping(loop, now);
}

static void read_signals(struct main_loop *loop, int64_t now)
{
    struct signalfd_siginfo signal;
    int status;

    while (read(loop->signal_fd, &signal, sizeof signal) > 0)
        if (signal.ssi_signo != SIGCHLD && loop->stop_at == NEVER)
            begin_stopping(loop, now);
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;)
        child_changed(loop->supervisor, pid, status, now);
}

static bool has_work(const struct supervisor *supervisor)
{
    if (supervisor->collector.pid)
        return true;
    if (!supervisor->reporter.pid)
        return supervisor->reporter.quick_failures < REPORTER_ATTEMPTS;
    return !supervisor->reporter_idle;
}

/* On success the lock is kept until the exit, so that the next dcprofd finds the port free. */
static bool stop_listening(const struct main_loop *loop)
{
    if (loop->shared_socket)
        return true;
    if (flock(loop->lock_fd, LOCK_EX | LOCK_NB) < 0)
        return false;
    if (listener_has_waiting_step()) {
        flock(loop->lock_fd, LOCK_UN);
        return false;
    }
    shutdown(STEP_LISTENER_FD, SHUT_RDWR);
    return true;
}

static void wait_for_events(const struct main_loop *loop, int64_t now)
{
    const struct supervisor *supervisor = loop->supervisor;
    bool wants_steps =
        supervisor->collector.is_stuck || (!supervisor->collector.pid && loop->stop_at == NEVER);
    size_t length;
    struct pollfd fds[] = {
        {loop->signal_fd, POLLIN, 0},
        {supervisor->frame_fd, POLLIN, 0},
        {supervisor->request_fd, POLLIN, 0},
        {backlog_peek(&supervisor->backlog, &length) ? supervisor->message_fd : -1, POLLOUT, 0},
        {wants_steps ? STEP_LISTENER_FD : -1, POLLIN, 0},
    };
    const int64_t deadlines[] = {
        supervisor->collector.kill_at,
        supervisor->collector.dead_by,
        loop->next_liveness_check_at,
        supervisor->reporter.pid ? supervisor->reporter.kill_at : supervisor->reporter.restart_at,
        has_work(supervisor) ? NEVER : now + LOCK_RETRY_US,
    };
    int64_t first = loop->stop_at;

    for (size_t i = 0; i < ARRAY_SIZE(deadlines); i++)
        first = MIN(first, deadlines[i]);
    poll(fds, ARRAY_SIZE(fds), first == NEVER ? -1 : MIN(MAX(first - now, 0) / 1000 + 1, INT_MAX));
}

/* The first start waits for the collector's first frame, so as not to slow its loading. */
static bool reporter_is_due(const struct supervisor *supervisor, int64_t now)
{
    const struct child *reporter = &supervisor->reporter;

    return !reporter->pid &&
           (now >= reporter->restart_at ||
            (!reporter->started_at && !backlog_is_acknowledged(&supervisor->backlog)));
}

/* Returns false when it is time to exit. */
static bool run_once(struct main_loop *loop, int64_t now)
{
    struct supervisor *supervisor = loop->supervisor;

    collector_read_frames(supervisor);
    reporter_read_requests(supervisor);
    read_signals(loop, now);
    check_liveness(loop, now);
    stop_if_outdated(loop, now);
    child_kill_if_overdue(&supervisor->collector, now);
    child_kill_if_overdue(&supervisor->reporter, now);
    if (supervisor->collector.is_stuck)
        refuse_waiting_steps(STEP_LISTENER_FD, NULL);
    if (!supervisor->collector.pid && loop->stop_at == NEVER && listener_has_waiting_step())
        start_collector(supervisor, now);
    if (reporter_is_due(supervisor, now))
        reporter_start(supervisor, now);
    reporter_write_messages(supervisor, now);
    return now < loop->stop_at && (has_work(supervisor) || !stop_listening(loop));
}

static int open_descriptors(struct main_loop *loop, struct error *error)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    loop->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (loop->signal_fd < 0)
        return error_errno(error, "cannot wait for signals");
    if (loop->shared_socket)
        return 0;

    char *path = xasprintf("%s/" START_LOCK_NAME, loop->supervisor->config.site.run_dir);
    loop->lock_fd = open(path, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    int status = loop->lock_fd < 0 ? error_errno(error, "%s", path) : 0;
    free(path);
    return status;
}

int main_loop_run(struct supervisor *supervisor, bool shared_socket, struct error *error)
{
    struct main_loop loop = {
        .supervisor = supervisor, .shared_socket = shared_socket, .stop_at = NEVER};

    if (open_descriptors(&loop, error) < 0)
        return -1;
    /* The collector comes first, because a step's tasks are waiting for it. */
    start_collector(supervisor, clock_monotonic_us());
    supervisor->reporter.restart_at = clock_monotonic_us() + COLLECTOR_HEAD_START_US;
    while (run_once(&loop, clock_monotonic_us()))
        wait_for_events(&loop, clock_monotonic_us());

    if (!supervisor->reporter.pid)
        return error_set(error, "the reporter does not run; profiles are lost");
    /* The reporter needs no orderly stop: whatever it has not delivered is in the spool. */
    kill(supervisor->reporter.pid, SIGKILL);
    waitpid(supervisor->reporter.pid, NULL, 0);
    return 0;
}
