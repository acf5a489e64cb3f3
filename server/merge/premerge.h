/* Final parts, merged in memory as they arrive, so that a step's merge need not decode them again.
 * It is only a cache: what it lacks, after a restart or when it is full, is read from the store. */
#pragma once

#include "lib/wire/assembly.h"

struct premerge *premerge_create(void);
void premerge_destroy(struct premerge *premerge);

/* May take over the part, which must be final and in the store. */
void premerge_add(struct premerge *premerge, int64_t step, struct batch_part *part,
                  const char *gather);
/* Hands over what it has of the step, perhaps nothing, and forgets it. */
struct assembly *premerge_take(struct premerge *premerge, int64_t step);
/* Forgets the steps that nothing has been added to for a long time. */
void premerge_expire(struct premerge *premerge);
