/* Final parts, merged in memory as they arrive, so that a step's merge need not decode them again.
 * It is only a cache: what it lacks, after a restart or when it is full, is read from the store. */
#pragma once

#include "lib/wire/assembly.h"

struct premerge *premerge_create(void);
void premerge_destroy(struct premerge *premerge);

/* Takes over an assembly of final parts, which were stored just now and had that much JSON. */
void premerge_add(struct premerge *premerge, int64_t step, struct assembly *finals, int64_t bytes);
/* Hands over what it has of the step, perhaps nothing, and forgets it. */
struct assembly *premerge_take(struct premerge *premerge, int64_t step);
/* Forgets the steps that nothing has been added to for a long time. */
void premerge_expire(struct premerge *premerge);
