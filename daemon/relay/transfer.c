#include "daemon/relay/transfer.h"

#include <mpi.h>
#include <stdlib.h>

#include "lib/util/alloc.h"
#include "lib/wire/relay_message.h"

enum {
    TAG = 1,
    TESTS_IN_A_ROW = 16, /* each moves a large message on by one fragment only */
};

/* By the peer's rank, so that 0 is a send and the others are receives. */
static struct transfer {
    MPI_Request request;
    void *data; /* NULL when nothing is under way */
    uint32_t length;
} transfers[RELAY_MAX_RANKS];

static void release(struct transfer *transfer)
{
    free(transfer->data);
    transfer->data = NULL;
}

/* A synchronous send: a standard one counts as done while Open MPI still holds it, and would then
 * stay there, because this process sleeps. */
void transfer_send(void *data, uint32_t length)
{
    struct transfer *transfer = &transfers[0];

    transfer->data = data;
    MPI_Issend(data, (int)length, MPI_BYTE, 0, TAG, MPI_COMM_WORLD, &transfer->request);
}

void transfer_expect(uint32_t rank, uint32_t length)
{
    struct transfer *transfer = &transfers[rank];

    transfer->data = xcalloc(length + 1, 1);
    transfer->length = length;
    MPI_Irecv(transfer->data, (int)length, MPI_BYTE, (int)rank, TAG, MPI_COMM_WORLD,
              &transfer->request);
}

/* A receive that has begun cannot be cancelled, so its buffer stays with MPI until the exit. */
void transfer_forget(uint32_t rank)
{
    transfers[rank].data = NULL;
}

static bool is_done(struct transfer *transfer)
{
    int done = 0;

    for (int i = 0; i < TESTS_IN_A_ROW && !done; i++)
        MPI_Test(&transfer->request, &done, MPI_STATUS_IGNORE);
    return done;
}

bool transfer_progress(transfer_handler *finish)
{
    bool under_way = false;

    for (uint32_t rank = 0; rank < RELAY_MAX_RANKS; rank++) {
        struct transfer *transfer = &transfers[rank];

        if (transfer->data && is_done(transfer)) {
            finish(rank, transfer->data, transfer->length);
            release(transfer);
        }
        under_way |= transfer->data != NULL;
    }
    return under_way;
}
