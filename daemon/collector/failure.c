#include "daemon/collector/failure.h"

#include <signal.h>
#include <sys/wait.h>

#include "lib/profile/value.h"
#include "lib/util/clock.h"

/* A parent that fails this soon after its child crashed does so because of it. */
#define REACTION_NS (5 * NS_PER_S)

int exit_code_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static int signal_of(const struct failure *failure)
{
    return WIFSIGNALED(failure->wait_status) ? WTERMSIG(failure->wait_status) : 0;
}

static bool is_crash(const struct failure *failure)
{
    int signal = signal_of(failure);

    return failure->out_of_memory || signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
           signal == SIGFPE || signal == SIGABRT;
}

static bool is_passed_on(const struct failure *own, const struct child_failure *child)
{
    int signal = signal_of(&child->cause);

    if (exit_code_of(own->wait_status) == child->exit_code)
        return true;
    if (signal_of(own))
        return false;
    /* SIGTERM and SIGKILL are how a launcher ends its ranks after a failure on another node. */
    if (child->is_rank)
        return is_crash(&child->cause) || (signal != SIGTERM && signal != SIGKILL);
    return is_crash(&child->cause) && own->time_ns - child->end_ns < REACTION_NS;
}

struct failure failure_cause(const struct failure *own, const struct child_failure *child)
{
    struct failure cause = child->cause.time_ns && is_passed_on(own, child) ? child->cause : *own;

    if (!known(cause.rank))
        cause.rank = own->rank;
    return cause;
}

void failure_keep(struct child_failure *kept, const struct child_failure *child)
{
    /* Ignore a plain exit code, such as grep's 1, and SIGPIPE: both are normal in scripts. */
    bool is_ordinary = !signal_of(&child->cause) && child->cause.time_ns == child->end_ns;

    if (child->is_rank ? !kept->is_rank || child->cause.time_ns < kept->cause.time_ns
                       : !kept->is_rank && !is_ordinary && signal_of(&child->cause) != SIGPIPE)
        *kept = *child;
}
