/* From a captured frame to the few facts about its TCP segment that connections are made of. */
#pragma once

#include "lib/import/omissions.h"

struct packet {
    const uint8_t *data;
    uint32_t captured; /* bytes at `data` */
    uint32_t length;   /* on the wire */
    uint32_t link_type;
    int64_t time_ns; /* or NONE */
};

/* The same for both directions: the lesser end comes first. IPv4 is mapped into IPv6. */
struct connection_key {
    uint8_t addresses[2][16];
    uint16_t ports[2];
};

struct segment {
    int64_t time_ns;
    struct connection_key key;
    uint32_t hash; /* of the key */
    uint32_t sequence;
    uint32_t payload_bytes; /* on the wire, however few were captured */
    uint8_t flags;          /* TH_SYN and the others */
    uint8_t from;           /* the sender's place in the key */
};

enum {
    REMEMBERED_DATAGRAMS = 1024
};

/* `{0}` has seen nothing. */
struct packet_decoder {
    struct omission omission;                       /* why the last packet gave no segment */
    uint32_t plain_datagrams[REMEMBERED_DATAGRAMS]; /* fragmented UDP that was no tunnel */
};

/* False if the packet gives no segment. */
bool packet_decode(struct packet_decoder *decoder, const struct packet *packet,
                   struct segment *segment);
