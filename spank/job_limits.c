#include "spank/job_limits.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spank/child.h"

#define PATIENCE_S 1.0

static const struct job_limits unknown = {-1, -1, -1};

static struct job_limits limits_of(const job_info_t *job)
{
    struct job_limits limits = unknown;
    uint64_t megabytes = job->pn_min_memory & ~MEM_PER_CPU;

    if (job->time_limit < NO_VAL)
        limits.seconds = job->time_limit * INT64_C(60);
    if (megabytes > 0 && megabytes < NO_VAL)
        *(job->pn_min_memory & MEM_PER_CPU ? &limits.megabytes_per_cpu
                                           : &limits.megabytes_per_node) = (int64_t)megabytes;
    return limits;
}

static struct job_limits load_limits(uint32_t job_id)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    slurm_step_id_t wanted = SLURM_STEP_ID_INITIALIZER;

    wanted.job_id = job_id;
#else
    uint32_t wanted = job_id;
#endif
    job_info_msg_t *jobs;

    if (slurm_load_job(&jobs, wanted, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return unknown;
    for (const job_info_t *job = jobs->job_array; job < jobs->job_array + jobs->record_count; job++)
        if (job->job_id == job_id)
            return limits_of(job);
    return unknown;
}

/* Slurm's call has no deadline of ours, so a child makes it, and can be killed. */
struct job_limits job_limits_ask_controller(uint32_t job_id)
{
    struct job_limits limits = unknown;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return unknown;
    pid_t pid = fork();
    if (pid == 0) {
        close(STDERR_FILENO);
        limits = load_limits(job_id);
        _exit(write(ends[1], &limits, sizeof limits) < 0);
    }
    close(ends[1]);
    if (pid > 0) {
        if (!fd_wait(ends[0], POLLIN, deadline_after(PATIENCE_S)))
            kill(pid, SIGKILL);
        else if (read(ends[0], &limits, sizeof limits) != sizeof limits)
            limits = unknown;
        waitpid(pid, NULL, 0);
    }
    close(ends[0]);
    return limits;
}
