#include "lib/import/jobs.h"

#include <stdlib.h>

#include "lib/util/alloc.h"
#include "lib/util/text.h"

static bool same_job(const struct job *a, const struct job *b)
{
    return a->id == b->id && text_equal(a->cluster, b->cluster);
}

static bool same_step(const struct job *a, const struct job *b)
{
    return same_job(a, b) && text_equal(a->step, b->step) && text_equal(a->run, b->run);
}

/* A profile without a step holds all the steps of its job. */
static bool overlap(const struct job *a, const struct job *b)
{
    return known(a->id) && same_job(a, b) && (!a->step || !b->step || same_step(a, b));
}

bool jobs_hold(struct saved_jobs *jobs, struct profile *profile)
{
    const struct job *job = &profile->job;

    if (!known(job->id) && !known(job->cpus) && !known(job->gpus) && !known(job->memory_bytes))
        return false;
    for (size_t i = 0; i < jobs->count; i++) {
        struct profile *held = jobs->profiles[i];

        if (held->part.kind && profile->part.kind && same_step(&held->job, job)) {
            profile_merge(held, profile);
            return true;
        }
        if (overlap(&held->job, job))
            words_add(&held->quality.blind_spots,
                      "Profiles of one job overlap: a step that two of them hold counts twice.");
    }
    jobs->profiles = xreallocarray(jobs->profiles, jobs->count + 1, sizeof *jobs->profiles);
    jobs->profiles[jobs->count++] = profile;
    return true;
}

static int compare_starts(const void *left, const void *right)
{
    const struct job *a = &(*(struct profile *const *)left)->job;
    const struct job *b = &(*(struct profile *const *)right)->job;

    return value_compare(a->start_us, b->start_us) ?: text_compare(a->step, b->step);
}

/* Takes the other steps of the first profile's job out of the list, leaving NULL. */
static struct profile *join_first(struct profile **profiles, size_t count)
{
    struct profile *first = profiles[0], *job = NULL;

    if (!known(first->job.id) || !first->job.step)
        return first;
    for (size_t i = 1; i < count; i++) {
        if (!profiles[i] || !profiles[i]->job.step ||
            !same_job(&(job ?: first)->job, &profiles[i]->job))
            continue;
        if (!job) {
            job = profile_create();
            profile_add_step(job, first);
        }
        profile_add_step(job, profiles[i]);
        profiles[i] = NULL;
    }
    return job ?: first;
}

void jobs_join_steps(struct saved_jobs *jobs)
{
    size_t joined = 0;

    if (jobs->count < 2)
        return;
    qsort(jobs->profiles, jobs->count, sizeof *jobs->profiles, compare_starts);
    for (size_t i = 0; i < jobs->count; i++)
        if (jobs->profiles[i])
            jobs->profiles[joined++] = join_first(jobs->profiles + i, jobs->count - i);
    jobs->count = joined;
    for (size_t i = 0; i < joined && joined > 1; i++) {
        struct job *job = &jobs->profiles[i]->job;

        job->cpus = job->gpus = job->memory_bytes = NONE;
    }
}
