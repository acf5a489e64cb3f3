#include "spank/time_limit.h"

#include <slurm/slurm.h>

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)

int64_t time_limit_ask_controller(uint32_t job_id)
{
    (void)job_id;
    return -1;
}

#else

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spank/child.h"

#define PATIENCE_S 1.0

static int64_t load_limit(uint32_t job_id)
{
    job_info_msg_t *jobs;

    if (slurm_load_job(&jobs, job_id, SHOW_ALL) != SLURM_SUCCESS)
        return -1;
    for (const job_info_t *job = jobs->job_array; job < jobs->job_array + jobs->record_count; job++)
        if (job->job_id == job_id && job->time_limit < NO_VAL)
            return job->time_limit * INT64_C(60);
    return -1;
}

/* Slurm's call has no deadline of ours, so a child makes it, and can be killed. */
int64_t time_limit_ask_controller(uint32_t job_id)
{
    int64_t limit = -1;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        close(STDERR_FILENO);
        limit = load_limit(job_id);
        _exit(write(ends[1], &limit, sizeof limit) < 0);
    }
    close(ends[1]);
    if (pid > 0) {
        if (!fd_wait(ends[0], POLLIN, deadline_after(PATIENCE_S)))
            kill(pid, SIGKILL);
        else if (read(ends[0], &limit, sizeof limit) != sizeof limit)
            limit = -1;
        waitpid(pid, NULL, 0);
    }
    close(ends[0]);
    return limit;
}

#endif
