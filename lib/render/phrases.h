/* The main figures of a profile, as short phrases. Each call appends, or does nothing where there
 * is nothing to say. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"

/* What Slurm calls it: 123.0, 123_4, 123+1. Nothing for a profile that is not a job's. */
void phrase_job_id(const struct profile *profile, struct buffer *out);
/* "4127.0  solver  12 ranks on 3 nodes, 61 s, completed" */
void phrase_title(const struct profile *profile, struct buffer *out);
void phrase_origin(const struct profile *profile, struct buffer *out);
/* "compute 58% | MPI 29% | file I/O 12% | other 1%" */
void phrase_time(const struct profile *profile, struct buffer *out);
/* How much of that is outside any rank, in a job that has ranks too. */
void phrase_scripts(const struct profile *profile, struct buffer *out);
void phrase_cpu_and_memory(const struct profile *profile, struct buffer *out);
void phrase_network(const struct profile *profile, struct buffer *out);
void phrase_connections(const struct profile *profile, struct buffer *out);
/* Why an MPI job has next to nothing on TCP. */
void phrase_non_tcp_transport(const struct profile *profile, struct buffer *out);
void phrase_files(const struct profile *profile, struct buffer *out);
void phrase_syscalls(const struct profile *profile, struct buffer *out);
void phrase_overhead(const struct profile *profile, struct buffer *out);
