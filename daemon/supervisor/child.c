/* What the collector and the reporter have in common as children. */
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/supervisor/supervisor.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"

enum {
    HEALTHY_AFTER_US = 10 * US_PER_S,
    DYING_US = 3 * US_PER_S,
    FIRST_PAUSE_US = 10000,
    MAX_DOUBLINGS = 9,
};

static void count_failure(struct child *child, int64_t now)
{
    if (now - child->started_at > HEALTHY_AFTER_US)
        child->quick_failures = 0;
    child->restart_at = now + (FIRST_PAUSE_US << MIN(child->quick_failures, MAX_DOUBLINGS));
    child->quick_failures++;
}

bool child_start(struct child *child, struct spawn *how, int64_t now)
{
    struct error error;

    how->program = child->program;
    pid_t pid = spawn(how, &error);
    child->started_at = now;
    child->kill_at = NEVER;
    child->pid = MAX(pid, 0);
    if (pid < 0) {
        log_line("%s", error.text);
        count_failure(child, now);
    }
    return pid > 0;
}

void child_ended(struct child *child, int wait_status, int64_t now)
{
    child->pid = 0;
    child->kill_at = child->dead_by = NEVER;
    child->is_stuck = false;
    child->failed_exits = wait_status != 0 && WIFEXITED(wait_status) ? child->failed_exits + 1 : 0;
    if (wait_status == 0) {
        child->quick_failures = 0;
        return;
    }
    if (WIFSIGNALED(wait_status))
        log_line("%s was killed by signal %d", child->program, WTERMSIG(wait_status));
    else
        log_line("%s exited with status %d", child->program, WEXITSTATUS(wait_status));
    count_failure(child, now);
}

void child_kill_if_overdue(struct child *child, int64_t now)
{
    if (now >= child->dead_by) {
        log_line("%s does not die; steps go without a profile until it does", child->program);
        child->is_stuck = true;
        child->dead_by = NEVER;
    }
    if (!child->pid || now < child->kill_at)
        return;
    log_line("%s does not respond; killing it", child->program);
    kill(child->pid, SIGKILL);
    child->dead_by = now + DYING_US;
    child->kill_at = NEVER;
}

int64_t supervisor_stall_deadline(const struct supervisor *supervisor, int64_t now)
{
    return now + (int64_t)(MIN(supervisor->config.reporter.stall_timeout_s, 1e9) * US_PER_S);
}

void close_and_clear(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
