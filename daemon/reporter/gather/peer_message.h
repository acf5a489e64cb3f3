/* The protocol between a group's member and its leader, without any I/O.
 *
 * The member connects and sends a hello inside a MUNGE credential that only the reporters' user
 * can decode. The hello carries a fresh key. Every later message, on their connection or over MPI,
 * is encrypted and authenticated with that key (AES-GCM's "seal" and "open"). Each includes its
 * channel and sequence number, so none can be read, forged, replayed, reordered or reflected.
 *
 *     member            leader
 *     hello      --->
 *                <---   START, once all have joined or the time is up; or REFUSE
 *     FENCE      <-->   FENCE, as often as MPI_Init asks
 *     ANNOUNCE   --->                                     \
 *     PARTS      =MPI=>                                    | for each batch,
 *                <---   HEARTBEAT, repeated until:         | one at a time
 *                <---   OUTCOME                           /                                     */
#pragma once

#include "daemon/reporter/packed_part.h"

enum {
    PEER_PROTOCOL_VERSION = 2,
    PEER_KEY_BYTES = 32,
    PEER_MAX_CREDENTIAL_BYTES = 2048,
    PEER_MAX_FENCE_BYTES = 16 << 10, /* from one node */
    PEER_MAX_MESSAGE_BYTES = 2 << 20,
    WORLD_NAME_BYTES = 48,
};

enum peer_channel {
    CHANNEL_TO_LEADER,
    CHANNEL_TO_MEMBER,
    CHANNEL_MPI,
    CHANNEL_COUNT,
};

enum peer_message_type {
    PEER_START = 1,
    PEER_REFUSE,
    PEER_FENCE,
    PEER_ANNOUNCE,
    PEER_PARTS,
    PEER_HEARTBEAT,
    PEER_OUTCOME,
};

struct peer_hello {
    struct run_key key;
    char node[NODE_NAME_BYTES];
    char leader[NODE_NAME_BYTES]; /* so that another node refuses the hello */
    unsigned char secret[PEER_KEY_BYTES];
};

struct peer_session {
    unsigned char secret[PEER_KEY_BYTES];
    uint32_t counts[CHANNEL_COUNT];
};

struct peer_message {
    uint32_t type;
    uint32_t
        number;    /* START: the rank. ANNOUNCE: the length of PARTS. OUTCOME: an upload_outcome. */
    uint32_t size; /* START: of the world */
    const void *data; /* START: the world's name. FENCE: PMIx's. PARTS: encoded parts. */
    size_t length;
};

void peer_hello_encode(struct buffer *out, const struct peer_hello *hello);
bool peer_hello_decode(const void *data, size_t length, struct peer_hello *hello);

void peer_message_seal(struct peer_session *session, enum peer_channel channel,
                       const struct peer_message *message, struct buffer *out);
/* The message points into `plain`, an empty buffer that the caller frees in any case. */
bool peer_message_open(struct peer_session *session, enum peer_channel channel, const void *data,
                       size_t length, struct buffer *plain, struct peer_message *message);
/* For what came over MPI. NULL unless it opens, is PARTS, and all of at least one part is valid. */
struct packed_part *peer_message_open_parts(struct peer_session *session, const void *data,
                                            size_t length);
