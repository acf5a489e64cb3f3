#include "lib/import/capture/tally.h"

#include <sys/param.h>

#include "lib/import/origin.h"
#include "lib/import/timeline.h"

bool packet_tally_add(struct packet_tally *tally, const struct packet *packet,
                      struct segment *segment)
{
    enum packet_kind kind = packet_decode(packet, segment);

    tally->by_kind[kind]++;
    if (packet->time_ns > 0) {
        tally->first_ns = MIN(tally->first_ns ?: INT64_MAX, packet->time_ns);
        tally->last_ns = MAX(tally->last_ns, packet->time_ns);
    }
    return kind == PACKET_TCP;
}

void packet_tally_list(const struct packet_tally *tally, struct profile *profile)
{
    struct words *blind_spots = &profile->quality.blind_spots;

    for (int kind = 0; kind < PACKET_KIND_COUNT; kind++)
        value_add(&profile->totals.packets, tally->by_kind[kind]);
    if (tally->first_ns)
        timeline_cover(profile, tally->first_ns / 1000, tally->last_ns / 1000);
    if (tally->by_kind[PACKET_UNREADABLE])
        words_add(blind_spots, "Some packets are fragments, malformed, or cut before the end of "
                               "their TCP header: their bytes are not counted.");
    if (tally->by_kind[PACKET_UNKNOWN_LINK])
        words_add(blind_spots, "Some packets are of a link type that dcprof cannot read.");
    origin_layers(profile, (const char *[]){"net", NULL});
}
