#include "spank/controller.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spank/child.h"

#define LAUNCH_TIMEOUT_S 1.0
#define STATE_TIMEOUT_S 2.0 /* the tasks have ended by then */

/* Slurm's API takes no timeout, so a child process makes the calls and is killed if it is slow. It
 * need not free anything. `answer` stays as it is if the child gives none in time. */
static void ask_in_child(void (*ask)(const void *question, void *answer), const void *question,
                         void *answer, size_t size, double timeout_s)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    pid_t pid = fork();
    if (pid == 0) {
        close(STDERR_FILENO);
        ask(question, answer);
        _exit(write(ends[1], answer, size) < 0);
    }
    close(ends[1]);
    if (pid > 0) {
        /* So small a write arrives whole or not at all. */
        if (!fd_wait(ends[0], POLLIN, deadline_after(timeout_s)) || read(ends[0], answer, size) < 0)
            kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    close(ends[0]);
}

static const job_info_t *load_job(uint32_t job_id)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    slurm_step_id_t wanted = SLURM_STEP_ID_INITIALIZER;

    wanted.job_id = job_id;
#else
    uint32_t wanted = job_id;
#endif
    job_info_msg_t *jobs;

    if (slurm_load_job(&jobs, wanted, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return NULL;
    for (const job_info_t *job = jobs->job_array; job < jobs->job_array + jobs->record_count; job++)
        if (job->job_id == job_id)
            return job;
    return NULL;
}

static const job_step_info_response_msg_t *load_steps(uint32_t job_id, uint32_t step_id)
{
    job_step_info_response_msg_t *steps;
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    slurm_step_id_t wanted = SLURM_STEP_ID_INITIALIZER;

    wanted.job_id = job_id;
    wanted.step_id = step_id;
    int status = slurm_get_job_steps(&wanted, &steps, SHOW_ALL | SHOW_LOCAL);
#else
    int status = slurm_get_job_steps(0, job_id, step_id, &steps, SHOW_ALL | SHOW_LOCAL);
#endif

    return status == SLURM_SUCCESS ? steps : NULL;
}

static void load_limits(const void *job_id, void *answer)
{
    const job_info_t *job = load_job(*(const uint32_t *)job_id);
    struct job_limits *limits = answer;

    if (!job)
        return;
    uint64_t megabytes = job->pn_min_memory & ~MEM_PER_CPU;
    limits->restart_count = job->restart_cnt;
    if (job->time_limit < NO_VAL)
        limits->seconds = job->time_limit * INT64_C(60);
    if (megabytes > 0 && megabytes < NO_VAL)
        *(job->pn_min_memory & MEM_PER_CPU ? &limits->megabytes_per_cpu
                                           : &limits->megabytes_per_node) = (int64_t)megabytes;
}

struct job_limits controller_ask_limits(uint32_t job_id)
{
    struct job_limits limits = {-1, -1, -1, -1};

    ask_in_child(load_limits, &job_id, &limits, sizeof limits, LAUNCH_TIMEOUT_S);
    return limits;
}

struct het_step {
    uint32_t leader_id, step_id;
    int component_count;
};

/* The components' job IDs follow the leader's, and they draw their step IDs from one count. */
static void load_components(const void *question, void *answer)
{
    const struct het_step *step = question;
    struct het_components *components = answer;

    for (int offset = 0; offset < step->component_count; offset++) {
        const job_step_info_response_msg_t *steps =
            load_steps(step->leader_id + (uint32_t)offset, step->step_id);

        components->has_step[offset] = steps && steps->job_step_count;
    }
}

struct het_components controller_ask_components(uint32_t leader_id, int count, uint32_t step_id)
{
    struct het_components components = {0};

    ask_in_child(load_components, &(struct het_step){leader_id, step_id, count}, &components,
                 sizeof components, LAUNCH_TIMEOUT_S);
    return components;
}

/* A job that has completed or failed has ended by its own exit, and so has given no reason. */
static enum slurm_state reason_in(uint32_t state)
{
    switch (state & JOB_STATE_BASE) {
    case JOB_CANCELLED:
        return SLURM_STATE_CANCELLED;
    case JOB_TIMEOUT:
    case JOB_DEADLINE:
        return SLURM_STATE_TIMEOUT;
    case JOB_PREEMPTED:
        return SLURM_STATE_PREEMPTED;
    case JOB_NODE_FAIL:
        return SLURM_STATE_NODE_FAILURE;
    case JOB_OOM:
        return SLURM_STATE_OUT_OF_MEMORY;
    default:
        return SLURM_STATE_RUNNING;
    }
}

/* A step has a time limit of its own. */
static enum slurm_state load_step_state(const struct ended_step *step)
{
    const job_step_info_response_msg_t *steps = load_steps(step->job_id, step->step_id);

    if (!steps)
        return SLURM_STATE_UNKNOWN;
    return steps->job_step_count ? reason_in(steps->job_steps[0].state) : SLURM_STATE_RUNNING;
}

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
static enum slurm_state load_requeue_reason(const job_info_t *job, const char *job_nodes)
{
    (void)job_nodes;
    return job->failed_node ? SLURM_STATE_NODE_FAILURE : SLURM_STATE_CANCELLED;
}
#else
/* The job keeps no record of a failed node, which may even be back already. Only a request leaves
 * it held. */
static enum slurm_state load_requeue_reason(const job_info_t *job, const char *job_nodes)
{
    hostlist_t allocation = slurm_hostlist_create(job_nodes);
    node_info_msg_t *nodes;

    if (job->priority == 0)
        return SLURM_STATE_CANCELLED;
    if (!allocation || slurm_load_node(0, &nodes, SHOW_ALL) != SLURM_SUCCESS)
        return SLURM_STATE_UNKNOWN;
    for (const node_info_t *node = nodes->node_array;
         node < nodes->node_array + nodes->record_count; node++)
        if (node->name && (node->node_state & NODE_STATE_BASE) == NODE_STATE_DOWN &&
            slurm_hostlist_find(allocation, node->name) >= 0)
            return SLURM_STATE_NODE_FAILURE;
    return SLURM_STATE_UNKNOWN;
}
#endif

/* Such a job is told to end, and given some time to. Preemption by suspending ends nothing. */
static bool is_in_grace_time(const job_info_t *job)
{
    return job->preempt_time && !job->suspend_time;
}

static void load_state(const void *question, void *answer)
{
    const struct ended_step *step = question;
    const job_info_t *job = load_job(step->job_id);
    enum slurm_state *state = answer;

    if (!job)
        return;
    *state = reason_in(job->job_state);
    /* A job that has been requeued is pending again. */
    if ((job->job_state & JOB_STATE_BASE) == JOB_PENDING)
        *state =
            job->preempt_time ? SLURM_STATE_PREEMPTED : load_requeue_reason(job, step->job_nodes);
    else if (*state != SLURM_STATE_RUNNING || step->has_ended_well)
        return;
    else if (is_in_grace_time(job))
        *state = SLURM_STATE_PREEMPTED;
    else if (!step->is_script)
        *state = load_step_state(step);
}

enum slurm_state controller_ask_state(const struct ended_step *step)
{
    enum slurm_state state = SLURM_STATE_UNKNOWN;

    ask_in_child(load_state, step, &state, sizeof state, STATE_TIMEOUT_S);
    return state;
}
