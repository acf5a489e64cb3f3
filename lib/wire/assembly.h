/* Makes a step's profile from its nodes' parts, and says what is missing from it. */
#pragma once

#include "lib/wire/batch.h"

struct assembly *assembly_create(void);
/* One that keeps of each part only what a pulse holds. */
struct assembly *assembly_create_for_pulses(void);
/* Accepts NULL. */
void assembly_destroy(struct assembly *assembly);

/* Takes over a part. Of each node, only the first part with figures counts, so give the newest; a
 * `lost` part may follow it. */
void assembly_add(struct assembly *assembly, struct profile *part, const char *gather);
/* Takes over an assembly of other nodes. */
void assembly_merge(struct assembly *assembly, struct assembly *more);
/* Pairs a large step's flows into links now, so that less is left to merge. */
void assembly_condense(struct assembly *assembly);
bool assembly_has_final(const struct assembly *assembly, const char *node);
/* Destroys the assembly, and returns the finished profile. With `silent`, nodes that have not ended
 * are taken never to end. */
struct profile *assembly_finish(struct assembly *assembly, bool silent);

/* The profile of one batch, whose parts it uses up. */
struct profile *assembly_of_batch(struct batch *batch);
/* A step's state, from how many of its nodes there are, have sent a final part, and have either
 * done that or been lost. */
const char *assembly_state(int64_t nodes, int64_t final_nodes, int64_t ended_nodes, bool silent);

/* Why a partial profile lacks some nodes: the first blind spot that assembly_finish wrote about
 * that, and the reason at its end. They point into the profile, and are NULL if there is none. */
struct node_loss {
    const char *sentence, *reason;
};
struct node_loss assembly_find_loss(const struct profile *profile);
