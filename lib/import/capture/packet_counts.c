#include "lib/import/capture/packet_counts.h"

#include <sys/param.h>

#include "lib/import/origin.h"
#include "lib/import/timeline.h"

bool packet_counts_add(struct packet_counts *counts, const struct packet *packet,
                       struct segment *segment)
{
    bool is_segment = packet_decode(&counts->decoder, packet, segment);

    counts->packets++;
    if (!is_segment)
        omissions_add(&counts->omissions, counts->decoder.omission, 1);
    if (packet->time_ns > 0) {
        counts->first_ns = MIN(counts->first_ns ?: INT64_MAX, packet->time_ns);
        counts->last_ns = MAX(counts->last_ns, packet->time_ns);
    }
    return is_segment;
}

void packet_counts_flush(const struct packet_counts *counts, struct omissions *omissions,
                         struct profile *profile)
{
    value_add(&profile->totals.packets, counts->packets);
    value_add(&profile->quality.skipped_packets, 0);
    omissions_merge(omissions, &counts->omissions);
    if (counts->first_ns)
        timeline_cover(profile, counts->first_ns / 1000, counts->last_ns / 1000);
    origin_layers(profile, (const char *[]){"net", NULL});
}
