/* Tells new things from those seen before, in at most 2.3 MB: a Bloom filter that grows in stages.
 * It never calls an old thing new. It calls a new one old less than once in ten million times up
 * to 200,000 things, and once in 3,000 times at a million. `{0}` is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SEEN_SET_STAGES = 3
};

struct seen_set {
    uint8_t *stages[SEEN_SET_STAGES];
    size_t stage; /* the one being filled */
    size_t count; /* things in it */
};

/* A 64-bit digest, not proof against an opponent. Pass an earlier one as `seed` to extend it. */
uint64_t seen_digest(uint64_t seed, const void *data, size_t length);

/* Returns whether the thing is new. */
bool seen_set_add(struct seen_set *set, uint64_t digest);
void seen_set_clear(struct seen_set *set);
