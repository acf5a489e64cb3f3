/* Combining profiles, and making one ready to read. */
#include "lib/profile/ending.h"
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
    groups_align(into, from);
    record_merge(profile_columns, into, from);
    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++) {
        if (into->tables[i].spec->derived)
            table_clear(&into->tables[i]);
        else
            table_merge(&into->tables[i], &from->tables[i]);
    }
    profile_destroy(from);

    groups_apply(into);
    bound_flows(into);
    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++)
        if (&into->tables[i] != &into->flows)
            table_bound(&into->tables[i]);
}

static void derive_job(struct profile *profile)
{
    TABLE_FOR_EACH (const struct launch_row, launch, &profile->launches)
        profile->job.task_count = value_max(profile->job.task_count, launch->size);
    if (text_equal(profile->state, "running"))
        profile->job.end_us = NONE;
    ending_derive(profile);
}

static void finish(struct profile *profile, bool as_part)
{
    struct table *const end = profile->tables + PROFILE_TABLE_COUNT;

    groups_apply(profile);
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
