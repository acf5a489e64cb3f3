/* The CPUs that a job was given, and how many of them it kept busy at once. */
#pragma once

#include "lib/findings/analysis.h"

/* Where Slurm counts each hardware thread as a CPU, one busy thread uses its whole core. */
static inline int64_t job_cores(const struct job *job)
{
    return job->cores > 0 ? job->cores : job->cpus;
}

/* The CPUs that the machine has, whoever was given them; NaN if that is not known. */
double node_total_cpus(const struct node_row *node);

/* The factor by which the job's CPUs on a node could grow and still fit there, with the memory
 * that comes with them. 1 if that is not known. */
double room_to_grow(const struct profile *profile, const struct node_row *node);

/* The time with from `least` to `most` CPUs of a node busy at once, summed over nodes. NaN if it
 * was not measured. */
double time_with_cpus_s(const struct profile *profile, int64_t least, int64_t most);
/* The mean number of a node's CPUs that were busy, while any was; at least 1. */
double mean_busy_cpus(const struct profile *profile);

/* The most ranks that ran at the same time; at least 1. */
int64_t most_ranks_at_once(const struct profile *profile);
/* The fewest cores, over all nodes, with which the job would have been no slower; NaN if that is
 * not known. */
double cores_needed(const struct analysis *analysis);
