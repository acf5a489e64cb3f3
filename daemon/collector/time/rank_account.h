/* From the times of a rank's processes to its split, its placement and its series. */
#pragma once

#include "daemon/collector/time/state.h"

/* `total_cpu_ns` is over the process's whole life. */
void rank_account_add(struct rank *rank, const struct process_time *time, int64_t total_cpu_ns);
/* `cpus` is the number in the process's recent CPU mask. */
void rank_account_describe(const struct step *step, struct rank *rank, struct process *process,
                           int cpus);
/* The time that its processes have reported, and that its split does not cover yet. */
struct time_span rank_account_open_span(struct rank *rank);
/* Adds the open span to the split and the series. `counted_us` of it counts as the rank's time. */
void rank_account_extend(struct step *step, struct rank *rank, const struct busy_time *busy,
                         int64_t counted_us);
/* Does so with all that its processes have reported. */
void rank_account_end_interval(struct step *step, struct rank *rank);
