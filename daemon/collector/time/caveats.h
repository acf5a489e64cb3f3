/* Notices when the split of time cannot be trusted, and says so in the profile. */
#pragma once

#include "daemon/collector/time/state.h"

/* If the rank may have MPI linked into its program, where samples cannot recognise it: the first
 * makes its MPI share unknown, and the second adds a blind spot. */
void caveats_withdraw_mpi_share(struct rank *rank);
void caveats_note_hidden_mpi(struct rank *rank, struct profile *profile);
/* Call it once the part's totals are complete. */
void caveats_note_doubtful_waits(const struct step *step, struct profile *part);
