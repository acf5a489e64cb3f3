#include "daemon/collector/quota.h"

#include "daemon/collector/process_tracker.h"

enum {
    MAX_STEPS_PER_USER = STEP_SLOTS / 4 * 3
};

int shares_admit(uint32_t uid, struct error *error)
{
    int count = 0;

    for (const struct step *step = steps_first(); step; step = step->next)
        count += step->request.key.uid == uid;
    if (count < MAX_STEPS_PER_USER)
        return 0;
    return error_set(error, "%d of your steps are being profiled on this node already", count);
}

/* There are as many shares as slots, so one is free. */
void shares_open(struct step *step)
{
    bool taken[STEP_SLOTS] = {0};
    uint32_t place = 0;

    for (const struct step *other = steps_first(); other; other = other->next) {
        if (!other->tracked)
            continue;
        if (other->request.key.uid == step->request.key.uid) {
            step->shared->user = other->shared->user;
            return;
        }
        taken[other->shared->user] = true;
    }
    while (taken[place])
        place++;
    *tracker_user_share(place) = (struct holdings){0};
    step->shared->user = place;
}

void shares_close(struct step *step)
{
    for (enum shared_table table = 0; table < SHARED_TABLES; table++)
        shares_give_back(step, table, step->shared->held.of[table]);
}

void shares_give_back(struct step *step, enum shared_table table, int64_t amount)
{
    if (!step || !step->tracked)
        return;
    __atomic_fetch_sub(&step->shared->held.of[table], amount, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&tracker_user_share(step->shared->user)->of[table], amount,
                       __ATOMIC_RELAXED);
}
