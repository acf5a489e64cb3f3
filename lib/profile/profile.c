/* Creating a profile, and looking things up in it. Combining and finishing are in merge.c. */
#include "lib/profile/profile.h"

#include <string.h>

#include "lib/util/alloc.h"

DEFINE_RECORD(profile, PROFILE_COLUMNS);

struct profile *profile_create(void)
{
    struct profile *profile = xcalloc(1, sizeof *profile);

    record_init(profile_columns, profile);
    profile->schema = PROFILE_SCHEMA;
    profile->groups.rows = profile->groups.series = (struct grouping){.rank_span = 1};
#define SET_SPEC(name, row_type) profile->name.spec = &name##_spec;
    PROFILE_TABLES(SET_SPEC)
    return profile;
}

struct profile *profile_copy(const struct profile *profile)
{
    struct profile *copy = profile_create();

    record_copy(profile_columns, copy, profile);
    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++)
        table_copy(&copy->tables[i], &profile->tables[i]);
    return copy;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    record_clear(profile_columns, profile);
    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++)
        table_clear(&profile->tables[i]);
    free(profile);
}

struct table *profile_table(const struct profile *profile, const char *name)
{
    for (size_t i = 0; i < PROFILE_TABLE_COUNT; i++)
        if (strcmp(profile->tables[i].spec->name, name) == 0)
            return (struct table *)&profile->tables[i];
    return NULL;
}

int64_t profile_duration_us(const struct profile *profile)
{
    const struct job *job = &profile->job;
    int64_t end_us = value_max(job->end_us, job->updated_us);

    if (!known(job->start_us) || !known(end_us))
        return NONE;
    return or_zero(end_us - job->start_us - or_zero(job->suspended_us));
}

bool profile_has_layer(const struct profile *profile, const char *layer)
{
    return words_contain(&profile->quality.layers, layer);
}

#define SERIES_OF(profile, ...) (&profile_series(profile, &(struct series_row){__VA_ARGS__})->slots)

struct series *profile_job_series(struct profile *profile, const char *metric)
{
    return SERIES_OF(profile, .scope = "job", .rank = NONE, .metric = metric);
}

struct series *profile_node_series(struct profile *profile, const char *node, const char *metric)
{
    return SERIES_OF(profile, .scope = "node", .node = node, .rank = NONE, .metric = metric);
}

struct series *profile_rank_series(struct profile *profile, const char *launch, int64_t rank,
                                   const char *metric)
{
    return SERIES_OF(profile, .scope = "rank", .launch = launch, .rank = rank, .metric = metric);
}

struct series *profile_mount_series(struct profile *profile, const char *mount, const char *metric)
{
    return SERIES_OF(profile, .scope = "mount", .mount = mount, .rank = NONE, .metric = metric);
}
