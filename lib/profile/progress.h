/* When a job last did any work, and what it has waited for since. Each node keeps this to within an
 * interval however long the job has run, and every pulse carries it. */
#pragma once

#include "lib/profile/tables/job.h"

// clang-format off
#define PROGRESS_COLUMNS(X) \
    X(TIME, last, MAX, "s", "When it last computed, moved data or was suspended; null before any work.") \
    X(TIME, known_until, MIN, "s", "While it runs, the moment up to which every node is known to have done nothing.") \
    X(INT, ranks_in_mpi, SUM, "", "The ranks that have waited in MPI since.") \
    X(INT, launch_size, MAX, "", "The ranks of the largest launch that they belong to.") \
    X(INT, ranks_blocked, SUM, "", "The ranks that have waited outside MPI.") \
    X(RANK, blocked_rank, MIN, "", "The first of those.") \
    X(CHOICE, blocked_in, MAX, "sleep|network|file_io", "What they, or a script, have waited in.")
// clang-format on

DECLARE_RECORD(job_progress, PROGRESS_COLUMNS);

/* What was done over some time. Each figure is an amount for each second. */
struct work_rates {
    double cpu_us; /* used or waited for */
    double mpi_us, compute_us;
    double bytes, file_calls;
};

/* Whether that is work, rather than the noise of so many ranks that wait. */
bool progress_is_made(const struct work_rates *rates, double ranks);

/* For how long nothing has been done; NONE if that is not known. `end_us` is for an ended job. */
int64_t progress_idle_us(const struct job_progress *progress, int64_t end_us);
/* Makes `moment_us` the last moment of work, with no waits since. */
void progress_restart(struct job_progress *progress, int64_t moment_us);
/* Whether it failed or was killed. One that ends well was not deadlocked. */
bool progress_was_cut_short(const struct job *job);
