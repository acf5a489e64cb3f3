#include "lib/util/seen_set.h"

#include <stdlib.h>

#include "lib/util/alloc.h"

enum {
    PROBES = 8,
    BITS_PER_THING = 80,
};

static const size_t stage_bits[SEEN_SET_STAGES] = {1 << 17, 1 << 21, 1 << 24};

/* SplitMix64's finisher. */
static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

/* FNV-1a. */
uint64_t seen_digest(uint64_t seed, const void *data, size_t length)
{
    uint64_t digest = seed ^ UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < length; i++)
        digest = (digest ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return scramble(digest);
}

static size_t bit_of(uint64_t digest, int probe, size_t stage)
{
    return scramble(digest + probe) % stage_bits[stage];
}

static bool stage_holds(const struct seen_set *set, size_t stage, uint64_t digest)
{
    for (int probe = 0; set->stages[stage] && probe < PROBES; probe++) {
        size_t bit = bit_of(digest, probe, stage);

        if (!(set->stages[stage][bit / 8] >> bit % 8 & 1))
            return false;
    }
    return set->stages[stage] != NULL;
}

bool seen_set_add(struct seen_set *set, uint64_t digest)
{
    for (size_t stage = 0; stage <= set->stage; stage++) {
        if (stage_holds(set, stage, digest))
            return false;
    }
    if (set->count >= stage_bits[set->stage] / BITS_PER_THING && set->stage + 1 < SEEN_SET_STAGES) {
        set->stage++;
        set->count = 0;
    }
    if (!set->stages[set->stage])
        set->stages[set->stage] = xcalloc(stage_bits[set->stage] / 8, 1);
    for (int probe = 0; probe < PROBES; probe++) {
        size_t bit = bit_of(digest, probe, set->stage);

        set->stages[set->stage][bit / 8] |= 1 << bit % 8;
    }
    set->count++;
    return true;
}

void seen_set_clear(struct seen_set *set)
{
    for (size_t stage = 0; stage < SEEN_SET_STAGES; stage++)
        free(set->stages[stage]);
    *set = (struct seen_set){0};
}
