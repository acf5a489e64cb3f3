/* The walk from a frame's first byte to its TCP header, through links, tags and tunnels. */
#pragma once

#include "lib/import/capture/packet.h"

enum {
    TCP_NEEDED_BYTES = 14 /* up to the flags */
};

/* What is left of a frame. */
struct cursor {
    const uint8_t *at;
    int64_t captured, length;
    const uint8_t *ip; /* the innermost IP header */
    bool is_first_fragment;
    uint32_t datagram; /* a hash of what the fragments of one datagram share */
    struct packet_decoder *decoder;
};

static inline uint16_t read16(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

/* True with the cursor at a TCP header, whose needed bytes were captured. Otherwise the decoder's
 * `omission` says what was found. */
bool headers_find_tcp(struct cursor *cursor, uint32_t link_type);
