/* Every packet that a reader saw, before it handed the TCP segments on. */
#pragma once

#include "lib/import/capture/packet.h"
#include "lib/profile/profile.h"

/* `{0}` is nothing. */
struct packet_counts {
    struct packet_decoder decoder;
    struct omissions omissions;
    int64_t packets;
    int64_t first_ns, last_ns; /* 0 until a packet has a time */
};

/* Decodes and counts the packet; true if it is a segment for a tracker. */
bool packet_counts_add(struct packet_counts *counts, const struct packet *packet,
                       struct segment *segment);
/* Its omissions go to `omissions`, which the caller flushes once all are there. */
void packet_counts_flush(const struct packet_counts *counts, struct omissions *omissions,
                         struct profile *profile);
