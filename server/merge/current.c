#include "server/merge/current.h"

#include "lib/util/text.h"
#include "lib/wire/pulse.h"

enum {
    /* Of the run. A checkpoint that is missing makes a fifth, and would look like an imbalance. */
    MAX_SPREAD_DIVISOR = 10
};

static bool has_even_tables(const struct profile *checkpoints)
{
    const struct job *job = &checkpoints->job;

    return !known(job->tables_updated_us) ||
           job->updated_us - job->tables_updated_us <=
               profile_duration_us(checkpoints) / MAX_SPREAD_DIVISOR;
}

bool current_can_judge(const struct profile *checkpoints)
{
    return known(checkpoints->job.tables_updated_us) && has_even_tables(checkpoints);
}

void current_add_tables(struct profile *pulses, const struct profile *checkpoints)
{
    int64_t wildcards = pulses->groups.rows.node_wildcards;

    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++) {
        struct table *table = &pulses->tables[i];

        if (!pulse_holds(pulses, table) && !table->spec->derived)
            table_copy(table, &checkpoints->tables[i]);
    }
    pulses->groups = checkpoints->groups;
    pulses->groups.rows.node_wildcards = wildcards;
    pulses->job.tables_updated_us = checkpoints->job.tables_updated_us;
    words_merge(&pulses->quality.blind_spots, &checkpoints->quality.blind_spots);
    words_merge(&pulses->quality.hooks.uncounted_io, &checkpoints->quality.hooks.uncounted_io);
    if (!has_even_tables(checkpoints))
        words_add(&pulses->quality.blind_spots,
                  "Some nodes' tables are older than the others, so they have not been judged.");
    profile_finish(pulses);
}

struct job_merge job_merge_begin(bool running)
{
    return (struct job_merge){.current = profile_create(),
                              .checkpoints = running ? profile_create() : NULL,
                              .running = running,
                              .steps_until_us = NONE,
                              .waits_until_us = NONE};
}

/* Ranks that were waiting when their step ended must not count as still waiting in the job. */
static void forget_past_waits(struct job_merge *merge, struct profile *step)
{
    struct job_progress *added = &step->progress, *job = &merge->current->progress;

    if (merge->running && known(step->job.end_us))
        progress_restart(added, step->job.end_us);
    if (known(merge->waits_until_us) && step->job.start_us > merge->waits_until_us &&
        !merge->running)
        progress_restart(job, job->last_us);
    if (known(added->ranks_in_mpi) || known(added->ranks_blocked))
        merge->waits_until_us = value_max(merge->waits_until_us, step->job.updated_us);
}

static void add_checkpoints(struct job_merge *merge, const struct profile *step,
                            struct profile *checkpoints)
{
    if (!merge->checkpoints || (checkpoints && !has_even_tables(checkpoints))) {
        profile_destroy(checkpoints);
        profile_destroy(merge->checkpoints);
        merge->checkpoints = NULL;
        return;
    }

    struct profile *added = checkpoints ? checkpoints : profile_copy(step);
    if (!text_equal(step->job.step, "batch")) {
        merge->has_running_step |= checkpoints != NULL;
        merge->steps_until_us = value_max(merge->steps_until_us, added->job.updated_us);
    }
    profile_add_step(merge->checkpoints, added);
}

void job_merge_add(struct job_merge *merge, struct profile *step, struct profile *checkpoints)
{
    bool lacks_tables = checkpoints && !known(step->job.tables_updated_us);

    merge->has_tables |= !lacks_tables;
    if (lacks_tables)
        step->job.tables_updated_us = step->job.start_us;
    forget_past_waits(merge, step);
    add_checkpoints(merge, step, checkpoints);
    profile_add_step(merge->current, step);
}

void job_merge_finish(struct job_merge *merge)
{
    if (!merge->has_tables) {
        merge->current->job.tables_updated_us = NONE;
        profile_destroy(merge->checkpoints);
        merge->checkpoints = NULL;
    }
    profile_finish(merge->current);
    if (!merge->checkpoints)
        return;
    /* A script's newer checkpoint must not make its steps seem idle since their own. */
    if (merge->has_running_step)
        merge->checkpoints->job.updated_us = merge->steps_until_us;
    profile_finish(merge->checkpoints);
}
