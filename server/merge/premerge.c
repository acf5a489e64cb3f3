#include "server/merge/premerge.h"

#include <pthread.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

/* An entry weighs the JSON that went into it, up to where a profile's bounds stop it growing. */
enum {
    MAX_ENTRY_WEIGHT = 16 << 20,
    MAX_WEIGHT = 48 << 20,
    SLOTS = 251,
    MAX_IDLE_S = 900,
};

/* A step has one slot that it may use, and does without if another step has it. */
struct premerge_slot {
    pthread_mutex_t lock;
    int64_t step;
    struct assembly *assembly;
    int64_t weight, used_us;
};

struct premerge {
    struct premerge_slot slots[SLOTS];
    _Atomic int64_t weight;
};

struct premerge *premerge_create(void)
{
    struct premerge *premerge = xcalloc(1, sizeof *premerge);

    for (size_t i = 0; i < SLOTS; i++)
        pthread_mutex_init(&premerge->slots[i].lock, NULL);
    return premerge;
}

void premerge_destroy(struct premerge *premerge)
{
    for (size_t i = 0; i < SLOTS; i++)
        assembly_destroy(premerge->slots[i].assembly);
    free(premerge);
}

void premerge_add(struct premerge *premerge, int64_t step, struct assembly *finals, int64_t bytes)
{
    struct premerge_slot *slot = &premerge->slots[step % SLOTS];

    pthread_mutex_lock(&slot->lock);
    int64_t growth = value_min(bytes, MAX_ENTRY_WEIGHT - slot->weight);
    bool fits = (!slot->assembly || slot->step == step) && premerge->weight + growth <= MAX_WEIGHT;
    if (fits) {
        if (slot->assembly)
            assembly_merge(slot->assembly, finals);
        else
            slot->assembly = finals;
        slot->step = step;
        slot->used_us = clock_monotonic_us();
        slot->weight += growth;
        premerge->weight += growth;
    }
    pthread_mutex_unlock(&slot->lock);
    if (!fits)
        assembly_destroy(finals);
}

static struct assembly *empty_slot(struct premerge *premerge, struct premerge_slot *slot)
{
    struct assembly *assembly = slot->assembly;

    premerge->weight -= slot->weight;
    slot->weight = 0;
    slot->assembly = NULL;
    return assembly;
}

struct assembly *premerge_take(struct premerge *premerge, int64_t step)
{
    struct premerge_slot *slot = &premerge->slots[step % SLOTS];

    pthread_mutex_lock(&slot->lock);
    struct assembly *assembly = slot->step == step ? empty_slot(premerge, slot) : NULL;
    pthread_mutex_unlock(&slot->lock);
    return assembly ? assembly : assembly_create();
}

void premerge_expire(struct premerge *premerge)
{
    for (struct premerge_slot *slot = premerge->slots; slot < premerge->slots + SLOTS; slot++) {
        pthread_mutex_lock(&slot->lock);
        if (clock_monotonic_us() - slot->used_us > MAX_IDLE_S * US_PER_S)
            assembly_destroy(empty_slot(premerge, slot));
        pthread_mutex_unlock(&slot->lock);
    }
}
