/* The MPI messages of dcprof-gather. Each round every rank sends rank 0 one message: its snapshot,
 * or nothing if that has not changed. They are point to point, and every wait sleeps and has a
 * deadline, so a stuck node delays no other. Deadlines are monotonic microseconds. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/util/buffer.h"

/* One direction between rank 0 and another. `{0}` is idle. */
struct channel {
    MPI_Request request;
    bool busy;
    struct buffer in_transit;
};

/* What rank 0 knows of a rank. */
struct sender {
    struct channel channel;
    struct buffer snapshot; /* the newest; empty before the first */
    int64_t silent_rounds;
};

/* Takes the snapshot, unless the last message is still on its way. */
void exchange_send(struct channel *channel, struct buffer *snapshot, int64_t deadline_us);
/* Returns whether any snapshot changed, once every rank has sent one or at the deadline. */
bool exchange_receive(struct sender *senders, int size, int64_t deadline_us);
