/* The reporters' protocol: bytes from a stranger, and anything at all under a valid seal. */
#include <assert.h>
#include <string.h>

#include "daemon/reporter/gather/peer_message.h"

static void read_hello(const uint8_t *data, size_t size)
{
    struct peer_hello hello;
    struct buffer again = {0};

    if (!peer_hello_decode(data, size, &hello))
        return;
    peer_hello_encode(&again, &hello);
    assert(again.length == size && memcmp(again.data, data, size) == 0);
    buffer_free(&again);
}

static void read_sealed_parts(const uint8_t *data, size_t size)
{
    struct peer_session sender = {.secret = "known"}, receiver = sender;
    struct peer_message message = {.type = PEER_PARTS, .data = data, .length = size};
    struct buffer sealed = {0}, again = {0};

    peer_message_seal(&sender, CHANNEL_MPI, &message, &sealed);
    struct packed_part *parts = peer_message_open_parts(&receiver, sealed.data, sealed.length);
    assert(receiver.counts[CHANNEL_MPI] == 1);
    for (const struct packed_part *part = parts; part; part = part->next)
        packed_part_encode(&again, part);
    assert(!parts || (again.length == size && memcmp(again.data, data, size) == 0));
    packed_part_destroy_list(parts);
    buffer_free(&sealed);
    buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct peer_session session = {.secret = "unknown"};
    const struct packed_part *forged = peer_message_open_parts(&session, data, size);

    assert(!forged && session.counts[CHANNEL_MPI] == 0);
    read_hello(data, size);
    read_sealed_parts(data, size);
    return 0;
}
