/* Tells the connections of Slurm, MPI launchers and dcprof from those of the job's own programs. It
 * goes by the program at each end, since sites choose their own ports and PMIx takes any. */
#pragma once

#include "bpf/net/net.h"
#include "daemon/collector/step.h"

bool is_infrastructure(const struct step *step, const struct process *process,
                       const struct connection *connection);
