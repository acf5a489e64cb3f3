/* How processes and ranks become rows of a profile, whether they are retired or still run. */
#pragma once

#include "daemon/collector/step.h"

void rows_add_process(struct profile *profile, const struct step *step,
                      const struct process *process);

/* A row that is in no table yet. */
struct rank_row *rows_new_rank(const struct step *step, const struct rank *rank);
/* `comm_cpu_us` is the CPU time of the process that gave the row its name so far. */
void rows_add_to_rank(struct rank_row *row, int64_t *comm_cpu_us, const struct process *process,
                      int64_t now_us);
/* Takes over the row, and lists its launch. */
void rows_add_rank(struct profile *profile, const struct rank *rank, struct rank_row *row);
