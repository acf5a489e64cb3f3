/* Every packet that a reader saw, before it handed the TCP segments on. */
#pragma once

#include "lib/import/capture/packet.h"
#include "lib/profile/profile.h"

/* `{0}` is nothing. */
struct packet_tally {
    int64_t by_kind[PACKET_KIND_COUNT];
    int64_t first_ns, last_ns; /* 0 until a packet has a time */
};

/* Decodes and counts the packet; true if it is a segment for a tracker. */
bool packet_tally_add(struct packet_tally *tally, const struct packet *packet,
                      struct segment *segment);
void packet_tally_list(const struct packet_tally *tally, struct profile *profile);
