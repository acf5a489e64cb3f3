#include "lib/import/capture/packet_counts.h"

#include <sys/param.h>

#include "lib/import/origin.h"
#include "lib/import/timeline.h"

bool packet_tally_add(struct packet_tally *tally, const struct packet *packet,
                      struct segment *segment)
{
    bool is_segment = packet_decode(&tally->decoder, packet, segment);

    tally->packets++;
    if (!is_segment)
        omissions_add(&tally->omissions, tally->decoder.omission, 1);
    if (packet->time_ns > 0) {
        tally->first_ns = MIN(tally->first_ns ?: INT64_MAX, packet->time_ns);
        tally->last_ns = MAX(tally->last_ns, packet->time_ns);
    }
    return is_segment;
}

void packet_tally_list(const struct packet_tally *tally, struct omissions *omissions,
                       struct profile *profile)
{
    value_add(&profile->totals.packets, tally->packets);
    value_add(&profile->quality.skipped_packets, 0);
    omissions_merge(omissions, &tally->omissions);
    if (tally->first_ns)
        timeline_cover(profile, tally->first_ns / 1000, tally->last_ns / 1000);
    origin_layers(profile, (const char *[]){"net", NULL});
}
