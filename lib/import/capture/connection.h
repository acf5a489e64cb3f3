/* One TCP connection, as its packets show it. */
#pragma once

#include "lib/import/capture/packet.h"
#include "lib/import/capture/stream.h"
#include "lib/profile/value.h"

struct tcp_connection {
    struct connection_key key;
    uint32_t hash;
    uint8_t client;   /* the client's place in the key or, failing that, the first sender's */
    bool has_client;  /* a SYN said which end that is */
    uint8_t flags[2]; /* every flag that each end has sent */
    uint32_t initial_sequence[2];
    int64_t packets;
    int64_t first_ns, last_ns;
    int64_t handshake_ns; /* or NONE */
    struct tcp_stream streams[2];
};

/* Returns how many payload bytes are new. */
int64_t connection_add(struct tcp_connection *connection, const struct segment *segment);
bool connection_has_ended(const struct tcp_connection *connection);
/* Whether the segment starts another connection between the same ports. */
bool connection_is_replaced_by(const struct tcp_connection *connection,
                               const struct segment *segment);
/* Its client's SYN was seen. */
bool connection_began_here(const struct tcp_connection *connection);
/* An attempt that got no SYN back, and went no further. */
bool connection_is_unanswered(const struct tcp_connection *connection);
