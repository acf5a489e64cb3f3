#include "daemon/collector/ending.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "daemon/collector/ktime.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

/* Tasks that fail this soon after srun has passed on a Ctrl-C were cancelled by it. */
#define INTERRUPT_NS (5 * NS_PER_S)

static const char *const slurm_state_names[] = {
    [SLURM_STATE_RUNNING] = "running",     [SLURM_STATE_OUT_OF_MEMORY] = "out_of_memory",
    [SLURM_STATE_CANCELLED] = "cancelled", [SLURM_STATE_TIMEOUT] = "timeout",
    [SLURM_STATE_PREEMPTED] = "preempted", [SLURM_STATE_NODE_FAILURE] = "node_failure",
};

/* When a rank calls MPI_Abort, Slurm's PMI server has the step killed with SIGKILL, by the same
 * request as `scancel JOB.STEP` makes. That signal races the rank's own exit. */
static bool may_be_mpi_abort(const struct step *step, uint64_t killed_ns)
{
    return step->has_pmi && killed_ns == step->shared->ending.killed_ns &&
           step->shared->ending.kill_signal == SIGKILL;
}

/* SIGKILL cannot be caught, so a rank that still exits with a code of its own was already aborting.
 */
static bool is_due_to_kill(const struct step *step, const struct failure *failure,
                           uint64_t killed_ns)
{
    bool has_own_code = WIFEXITED(failure->wait_status) &&
                        WEXITSTATUS(failure->wait_status) != exit_code_of(SIGKILL);

    return killed_ns && failure->time_ns >= killed_ns &&
           !(may_be_mpi_abort(step, killed_ns) && has_own_code);
}

void ending_note_process(struct step *step, const struct process *process,
                         const struct usage_event *last_event)
{
    /* On mpirun's other nodes, the task is its daemon, which exits with 0 whatever its ranks do. */
    bool is_daemon = process->is_task && process->lineage.role == ROLE_DAEMON;

    if (!last_event->wait_status && !is_daemon)
        return;

    struct failure own = {last_event->end_ns, last_event->wait_status, last_event->out_of_memory,
                          process->rank ? process->rank->key.number : NONE};
    struct failure cause = failure_cause(&own, &process->child_failure);
    struct process *parent = step_process(step, process->parent_id);

    if (!cause.wait_status || is_due_to_kill(step, &cause, step->shared->ending.killed_ns))
        return;
    if (process->is_task) {
        if (!step->first_failure.time_ns || cause.time_ns < step->first_failure.time_ns)
            step->first_failure = cause;
    } else if (parent != step->remainder) {
        failure_keep(&parent->child_failure,
                     &(struct child_failure){cause, exit_code_of(own.wait_status), own.time_ns,
                                             process->rank && process->rank != parent->rank});
    }
}

void ending_note_task(struct step *step, const struct task_end *task)
{
    struct job *job = &step->profile->job;
    int status = (int)task->wait_status;
    /* The plugin's task IDs start again in each component of a heterogeneous job. */
    int64_t rank = step->request.het_offset > 0 ? NONE : task->rank;

    if (!known(task->wait_status))
        return;
    job->exit_code = value_max(job->exit_code, exit_code_of(status));
    if (status && !step->first_failed_task.time_ns)
        step->first_failed_task = (struct failure){ktime_now_ns(), status, .rank = rank};
}

/* 0 for a signal that came after the last task ended. Slurm then always kills the processes that
 * are left, so such a signal says nothing about why the step ended. */
static uint64_t while_tasks_ran(const struct step *step, uint64_t time_ns)
{
    return time_ns < step->shared->ending.last_task_end_ns ? time_ns : 0;
}

bool ending_may_be_signalled(const struct step *step)
{
    return !step->tracked || !step->host_pid ||
           while_tasks_ran(step, step->shared->ending.signalled_ns);
}

/* When Slurm began to kill the tasks; 0 if it did not. */
static uint64_t time_of_kill(const struct step *step, const struct failure *failure)
{
    uint64_t interrupted_ns = while_tasks_ran(step, step->shared->ending.interrupted_ns);
    uint64_t killed_ns = while_tasks_ran(step, step->shared->ending.killed_ns);
    bool is_interrupted = interrupted_ns && failure->time_ns - interrupted_ns < INTERRUPT_NS;

    return is_interrupted && (!killed_ns || interrupted_ns < killed_ns) ? interrupted_ns
                                                                        : killed_ns;
}

static void describe_failure(const struct failure *failure, struct task_failure *columns)
{
    columns->time_us = wall_us_of_ktime(failure->time_ns);
    columns->rank = failure->rank;
    columns->exit_code = exit_code_of(failure->wait_status);
    if (!WIFSIGNALED(failure->wait_status))
        return;

    int signal = WTERMSIG(failure->wait_status);
    char name[16];
    if (sigabbrev_np(signal))
        snprintf(name, sizeof name, "SIG%s", sigabbrev_np(signal));
    else
        snprintf(name, sizeof name, "SIG%d", signal);
    text_set(&columns->signal, name);
}

void ending_finish_step(struct step *step, enum slurm_state slurm_state)
{
    struct ending_facts *facts = &step->profile->job.ending;

    /* Use the plugin's report if processes are not tracked, or the exit event was lost. */
    const struct failure *failure =
        step->first_failure.time_ns ? &step->first_failure : &step->first_failed_task;
    uint64_t signalled_ns = while_tasks_ran(step, step->shared->ending.signalled_ns);
    uint64_t killed_ns = time_of_kill(step, failure);

    if (slurm_state < ARRAY_SIZE(slurm_state_names))
        text_set(&facts->slurm_state, slurm_state_names[slurm_state]);
    facts->signalled_us = signalled_ns ? wall_us_of_ktime(signalled_ns) : NONE;
    facts->killed = killed_ns != 0;
    facts->may_be_mpi_abort = may_be_mpi_abort(step, killed_ns);
    facts->out_of_memory = step->tracked ? (int64_t)step->shared->ending.out_of_memory : NONE;
    if (failure->time_ns && !is_due_to_kill(step, failure, killed_ns))
        describe_failure(failure, &facts->first_failure);
}
