/* Combining profiles, and making one ready to read. */
#include "lib/profile/pairing.h"
#include "lib/profile/profile.h"
#include "lib/util/text.h"

/* A flow waits for its other end, which may be in the last part, so far more are held than kept. */
enum {
    MAX_WAITING_FLOWS = 1 << 18
};

static void bound_flows(struct profile *profile)
{
    if (table_count(&profile->flows) <= MAX_WAITING_FLOWS)
        return;
    pairing_make_links(profile);
    table_trim(&profile->flows, MAX_WAITING_FLOWS / 2);
}

void profile_merge(struct profile *into, struct profile *from)
{
    groups_apply(from, &into->groups);
    groups_apply(into, &from->groups);
    groups_apply(from, &into->groups);

    record_merge(profile_columns, into, from);
    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++) {
        if (into->tables[i].spec->derived)
            table_clear(&into->tables[i]);
        else
            table_merge(&into->tables[i], &from->tables[i]);
    }
    profile_destroy(from);

    groups_apply(into, &into->groups);
    bound_flows(into);
    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++)
        if (&into->tables[i] != &into->flows)
            table_bound(&into->tables[i]);
}

static void list_step(struct profile *job, const struct profile *step)
{
    const struct job *facts = &step->job;
    struct step_row *row =
        profile_steps(job, &(struct step_row){.step = facts->step, .run = facts->run});

    text_set(&row->name, facts->name);
    text_set(&row->state, step->state);
    row->start_us = facts->start_us;
    row->end_us = facts->end_us;
    row->exit_code = facts->exit_code;
    row->node_count = facts->node_count;
    row->task_count = facts->task_count;
}

/* Steps share the job's allocation, so it is the largest of theirs rather than their sum. */
static void share_allocation(int64_t *job, int64_t *step)
{
    *job = value_max(*job, *step);
    *step = NONE;
}

/* A batch script speaks for its job. */
static void adopt_batch_step(struct profile *job)
{
    TABLE_FOR_EACH (const struct step_row, step, &job->steps) {
        if (text_equal(step->step, "batch")) {
            text_set(&job->job.name, step->name);
            text_set(&job->job.run, step->run);
            job->job.exit_code = step->exit_code;
        }
    }
}

void profile_add_step(struct profile *job, struct profile *step)
{
    list_step(job, step);
    share_allocation(&job->job.cpus, &step->job.cpus);
    share_allocation(&job->job.gpus, &step->job.gpus);
    share_allocation(&job->job.memory_bytes, &step->job.memory_bytes);
    text_set(&step->job.step, NULL);
    text_set(&step->job.node_list, NULL);
    profile_merge(job, step);

    adopt_batch_step(job);
    if (job->groups.rows.node_wildcards == 0)
        job->job.node_count = value_max(job->job.node_count, (int64_t)table_count(&job->nodes));
}

static void derive_job(struct profile *profile)
{
    TABLE_FOR_EACH (const struct launch_row, launch, &profile->launches)
        profile->job.task_count = value_max(profile->job.task_count, launch->size);
    if (text_equal(profile->state, "running"))
        profile->job.end_us = NONE;
}

static void finish(struct profile *profile, bool as_part)
{
    struct table *const end = profile->tables + PROFILE_TABLE_COUNT;

    groups_apply(profile, &profile->groups);
    pairing_make_links(profile);
    for (struct table *table = profile->tables; table < end; table++)
        table_trim(table, as_part ? table->spec->part_limit : table->spec->limit);

    derive_job(profile);
    pairing_list_endpoints(profile);
    for (struct table *table = profile->tables; table < end; table++) {
        if (table->spec->derive)
            table->spec->derive(profile);
        if (table->spec->derived && as_part)
            table_clear(table);
        else if (table->spec->derived)
            table_trim(table, table->spec->limit);
        table_sort(table);
    }
}

void profile_finish(struct profile *profile)
{
    finish(profile, false);
}

void profile_finish_part(struct profile *profile)
{
    finish(profile, true);
}
