#include "bcc_follower/exchange.h"

#include <sys/param.h>
#include <unistd.h>

#include "lib/util/clock.h"

enum {
    TAG = 1,
    TESTS_IN_A_ROW = 16, /* each moves a large message on by one fragment only */
    FIRST_PAUSE_US = 100,
    LONGEST_PAUSE_US = 20000,
};

/* MPI_Wait would spin on a CPU, so requests are polled with growing pauses. Returns false at the
 * deadline, or after a signal. */
static bool pause_briefly(int64_t *pause_us, int64_t deadline_us)
{
    int64_t left_us = deadline_us - clock_monotonic_us();

    *pause_us = MIN(MAX(*pause_us * 3 / 2, FIRST_PAUSE_US), LONGEST_PAUSE_US);
    return left_us > 0 && usleep((useconds_t)MIN(*pause_us, left_us)) == 0;
}

static bool is_idle(struct channel *channel)
{
    for (int i = 0, done; channel->busy && i < TESTS_IN_A_ROW; i++) {
        MPI_Test(&channel->request, &done, MPI_STATUS_IGNORE);
        channel->busy = !done;
    }
    return !channel->busy;
}

static bool wait_until_idle(struct channel *channel, int64_t deadline_us)
{
    for (int64_t pause_us = 0; !is_idle(channel);)
        if (!pause_briefly(&pause_us, deadline_us))
            return false;
    return true;
}

/* Synchronous, so that messages cannot pile up if rank 0 is stuck. */
void exchange_send(struct channel *channel, struct buffer *snapshot, int64_t deadline_us)
{
    if (!wait_until_idle(channel, deadline_us))
        return;
    buffer_free(&channel->in_transit);
    channel->in_transit = *snapshot;
    *snapshot = (struct buffer){0};
    MPI_Issend(channel->in_transit.data, (int)channel->in_transit.length, MPI_BYTE, 0, TAG,
               MPI_COMM_WORLD, &channel->request);
    channel->busy = true;
    wait_until_idle(channel, deadline_us);
}

static bool start_receiving(struct channel *channel, int rank)
{
    MPI_Message message;
    MPI_Status status;
    int found, length;

    MPI_Improbe(rank, TAG, MPI_COMM_WORLD, &found, &message, &status);
    if (!found)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &length);
    MPI_Imrecv(buffer_reserve(&channel->in_transit, length), length, MPI_BYTE, &message,
               &channel->request);
    buffer_set_length(&channel->in_transit, length);
    channel->busy = true;
    return true;
}

/* Returns whether its snapshot changed. */
static bool receive_from(struct sender *sender, int rank)
{
    struct channel *channel = &sender->channel;

    if ((!channel->busy && !start_receiving(channel, rank)) || !is_idle(channel))
        return false;
    sender->silent_rounds = 0;
    if (channel->in_transit.length == 0)
        return false;
    buffer_free(&sender->snapshot);
    sender->snapshot = channel->in_transit;
    channel->in_transit = (struct buffer){0};
    return true;
}

bool exchange_receive(struct sender *senders, int size, int64_t deadline_us)
{
    bool changed = false, all_received;
    int64_t pause_us = 0;

    for (int rank = 1; rank < size; rank++)
        senders[rank].silent_rounds++;
    do {
        all_received = true;
        for (int rank = 1; rank < size; rank++) {
            if (senders[rank].silent_rounds > 0)
                changed |= receive_from(&senders[rank], rank);
            all_received &= senders[rank].silent_rounds == 0;
        }
    } while (!all_received && pause_briefly(&pause_us, deadline_us));
    return changed;
}
