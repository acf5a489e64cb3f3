#include "daemon/collector/quota.h"

enum {
    MAX_STEPS_PER_USER = STEP_SLOTS / 4 * 3
};

int quota_admit_step(const struct collector *collector, uint32_t uid, struct error *error)
{
    int count = 0;

    for (const struct step *step = collector->steps; step; step = step->next)
        count += step->request.key.uid == uid;
    if (count < MAX_STEPS_PER_USER)
        return 0;
    return error_set(error, "%d of your steps are being profiled on this node already", count);
}

/* `users` has as many entries as there can be steps, so one is always free. */
void quota_open(struct step *step)
{
    bool taken[STEP_SLOTS] = {0};
    uint32_t index = 0;

    if (!step->tracked)
        return;
    for (const struct step *other = step->collector->steps; other; other = other->next) {
        if (!other->tracked)
            continue;
        if (other->request.key.uid == step->request.key.uid) {
            step->shared->user = other->shared->user;
            return;
        }
        taken[other->shared->user] = true;
    }
    while (taken[index])
        index++;
    step->collector->maps.users[index] = (struct quota_usage){0};
    step->shared->user = index;
}

void quota_close(struct step *step)
{
    for (enum shared_table table = 0; table < SHARED_TABLES; table++)
        quota_release(step, table, step->shared->quota_used.of[table]);
}

void quota_release(struct step *step, enum shared_table table, int64_t amount)
{
    if (!step || !step->tracked)
        return;
    __atomic_fetch_sub(&step->shared->quota_used.of[table], amount, __ATOMIC_RELAXED);
    __atomic_fetch_sub(&step->collector->maps.users[step->shared->user].of[table], amount,
                       __ATOMIC_RELAXED);
}
