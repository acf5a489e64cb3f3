/* Keeps merged profiles up to date. An upload never merges: that happens when somebody reads, or in
 * the background. A merge runs in its caller's thread and holds no lock that others need, unless
 * they want the same profile.
 *
 * The store keeps each merged profile with the version of the parts that it was made from. A
 * request takes the stored one if it is current, and otherwise merges and saves it. A job is merged
 * from its steps, an ended step from its parts, and a running step from its newest pulses and the
 * merge of its checkpoints (current.h). Each of those is fetched in the same way, so only what has
 * changed is merged again.
 *
 * A large running job changes faster than it can be merged. So a costly merge sets `rest_until_us`,
 * and until then readers who ask for FRESH_UNLESS_COSTLY get the stored profile. */
#pragma once

#include "server/server.h"
#include "server/store/merged.h"

enum freshness {
    FRESH,
    FRESH_AND_SAVED,     /* fails if it cannot be saved; the others still return it */
    FRESH_UNLESS_COSTLY, /* a large running job's last merge may do */
};

/* Fills `packed` with the gzipped JSON of a step's or job's profile. */
int merger_fetch(struct server *server, struct subject subject, enum freshness freshness,
                 struct buffer *packed, struct error *error);
/* The same, decoded. */
struct profile *merger_profile(struct server *server, struct subject subject,
                               enum freshness freshness, struct error *error);
