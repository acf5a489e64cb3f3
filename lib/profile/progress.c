#include "lib/profile/progress.h"

DEFINE_RECORD(job_progress, PROGRESS_COLUMNS);

/* Up to this much, in each second, is no work. */
#define IDLE_CPU_US 50e3
#define IDLE_COMPUTE_US 5e3
#define IDLE_US_PER_RANK 200.0 /* ranks that spin leave a few stray samples */
#define IDLE_BYTES 16e3
#define IDLE_FILE_CALLS 100.0

bool progress_is_made(const struct work_rates *rates, double ranks)
{
    double noise_us = IDLE_US_PER_RANK * ranks;

    if (rates->bytes > IDLE_BYTES || rates->file_calls > IDLE_FILE_CALLS)
        return true;
    /* MPI spins while it waits, so in an MPI job CPU time is no sign of work. */
    return rates->mpi_us > 0 ? rates->compute_us > IDLE_COMPUTE_US + noise_us
                             : rates->cpu_us > IDLE_CPU_US + noise_us;
}

int64_t progress_idle_us(const struct job_progress *progress, int64_t end_us)
{
    int64_t until_us = known(progress->known_until_us) ? progress->known_until_us : end_us;

    return known(progress->last_us) && known(until_us) ? or_zero(until_us - progress->last_us)
                                                       : NONE;
}

void progress_restart(struct job_progress *progress, int64_t moment_us)
{
    record_clear(job_progress_columns, progress);
    progress->last_us = moment_us;
}

bool progress_was_cut_short(const struct job *job)
{
    return job->exit_code > 0 || outcome_is_bad(job->outcome);
}
