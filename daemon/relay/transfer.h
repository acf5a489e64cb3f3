/* The MPI messages under way, one at most for each peer. They are point to point, not a collective,
 * because nodes finish minutes apart. Nothing here waits, or gives up: the reporter has the
 * deadlines. A failed call of MPI ends the process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Rank 0 means that the send is done. */
typedef void transfer_handler(uint32_t rank, const void *data, uint32_t length);

/* To rank 0. Takes `data`. */
void transfer_send(void *data, uint32_t length);
void transfer_expect(uint32_t rank, uint32_t length);
void transfer_forget(uint32_t rank);
/* Lets MPI work for a moment. Returns whether any transfer is still under way. */
bool transfer_progress(transfer_handler *finish);
