/* What a node sends to rank 0: the network counters of each of its processes, as gzipped JSON. It
 * is cumulative, so only the newest matters. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"
#include "lib/util/error.h"

/* Folds the profile's processes down to `capacity` first. */
void snapshot_encode(struct profile *profile, size_t capacity, struct buffer *out);
/* Adds the rows to the profile's processes, as those of that rank. */
int snapshot_decode(const struct buffer *snapshot, int rank, struct profile *profile,
                    struct error *error);
