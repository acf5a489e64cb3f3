/* Reads the sources, a group at a time, and merges what they give. */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/import/jobs.h"
#include "lib/import/origin.h"
#include "lib/import/source_list.h"
#include "lib/import/timeline.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

struct queued {
    struct source source;
    char *group;  /* NULL if it stands alone */
    size_t place; /* of the first source of its group */
    size_t index;
};

static char *group_of(const struct source *source)
{
    char *group = source->format->group ? source->format->group(source) : NULL;
    char *whole = group ? xasprintf("%s\n%s\n%" PRId64 "\n%s", source->format->name,
                                    source->node ?: "", source->rank, group)
                        : NULL;

    free(group);
    return whole;
}

static int compare_groups(const void *left, const void *right)
{
    const struct queued *a = left, *b = right;

    return text_compare(a->group, b->group) ?: value_compare(a->index, b->index);
}

static int compare_places(const void *left, const void *right)
{
    const struct queued *a = left, *b = right;

    return value_compare(a->place, b->place) ?: value_compare(a->index, b->index);
}

/* Brings each group's sources together, and otherwise keeps the order they were named in. */
static struct queued *queue_sources(struct source_list *list)
{
    struct queued *queue = xcalloc(list->count, sizeof *queue);

    for (size_t i = 0; i < list->count; i++)
        queue[i] = (struct queued){list->sources[i], group_of(&list->sources[i]), i, i};
    qsort(queue, list->count, sizeof *queue, compare_groups);
    for (size_t i = 1; i < list->count; i++)
        if (queue[i].group && text_equal(queue[i].group, queue[i - 1].group))
            queue[i].place = queue[i - 1].place;
    qsort(queue, list->count, sizeof *queue, compare_places);
    for (size_t i = 0; i < list->count; i++) {
        list->sources[i] = queue[i].source;
        free(queue[i].group);
    }
    return queue;
}

static void accumulate(struct profile **total, struct profile *more)
{
    if (*total)
        profile_merge(*total, more);
    else
        *total = more;
}

static void place(struct profile *by_timeline[TIMELINE_COUNT], struct profile *profile)
{
    accumulate(&by_timeline[timeline_of(profile->job.start_us)], profile);
}

static void cover(struct import_run *run, const struct profile *profile)
{
    coverage_add(&run->coverage, profile->job.start_us,
                 value_max(profile->job.end_us, profile->job.updated_us));
}

static void place_jobs(struct saved_jobs *jobs, struct import_run *run,
                       struct profile *by_timeline[TIMELINE_COUNT])
{
    jobs_join_steps(jobs);
    for (size_t i = 0; i < jobs->count; i++) {
        cover(run, jobs->profiles[i]);
        place(by_timeline, jobs->profiles[i]);
    }
    free(jobs->profiles);
}

static void note_overlap(struct profile *profile, const struct import_format *format,
                         const struct import_format **tcp_format)
{
    if (!profile_has_layer(profile, "net"))
        return;
    if (*tcp_format && *tcp_format != format)
        words_add(&profile->quality.blind_spots,
                  "TCP figures from different formats are added: what two of them saw counts "
                  "twice.");
    *tcp_format = format;
}

static int read_groups(struct source_list *list, struct import_run *run,
                       struct profile *by_timeline[TIMELINE_COUNT], struct error *error)
{
    struct queued *queue = queue_sources(list);
    const struct import_format *tcp_format = NULL;
    struct saved_jobs jobs = {0};
    int status = 0;

    for (size_t first = 0, end = 0; first < list->count && status == 0; first = end) {
        struct source *sources = list->sources + first;
        size_t periods = run->coverage.count;

        while (end < list->count && queue[end].place == queue[first].place)
            end++;
        struct profile *profile = sources->format->read(sources, end - first, run, error);
        if (!profile) {
            status = -1;
            continue;
        }
        note_overlap(profile, sources->format, &tcp_format);
        if (jobs_hold(&jobs, profile))
            continue;
        if (run->coverage.count == periods)
            cover(run, profile);
        place(by_timeline, profile);
    }
    place_jobs(&jobs, run, by_timeline);
    free(queue);
    return status;
}

static struct profile *merge_timelines(struct profile *by_timeline[TIMELINE_COUNT])
{
    struct profile *total = NULL;

    for (int timeline = TIMELINE_COUNT - 1; timeline >= 0; timeline--) {
        if (by_timeline[timeline] && total)
            timeline_forget(by_timeline[timeline]);
        if (by_timeline[timeline])
            accumulate(&total, by_timeline[timeline]);
    }
    return total;
}

/* Several files may describe one node or rank, which is still one, with one value in its launch's
 * distributions: profile_finish counts them again. */
static void recount_members(struct profile *profile)
{
    struct launch_row *launch =
        table_find(&profile->launches, &(struct launch_row){.launch = IMPORT_LAUNCH});

    if (profile->groups.rows.node_wildcards == 0 && !known(profile->job.id))
        TABLE_FOR_EACH (struct node_row, node, &profile->nodes)
            node->members = NONE;
    if (!launch)
        return;

    bool grouped = profile->groups.rows.rank_span > 1;
    launch->size = 0;
    TABLE_FOR_EACH (struct rank_row, rank, &profile->ranks) {
        if (text_equal(rank->launch, IMPORT_LAUNCH)) {
            rank->members = grouped ? rank->members : NONE;
            value_add(&launch->size, value_max(rank->members, 1));
        }
    }
    COLUMNS_FOR_EACH (column, launch_row_columns)
        if (column->storage == STORAGE_HISTOGRAM && !grouped)
            column_clear(column, launch);
}

static void describe(struct profile *profile, const struct import_path *paths, size_t count)
{
    char *name = xasprintf(count > 1 ? "%s and %zu more" : "%s",
                           strcmp(paths->path, "-") ? paths->path : "standard input", count - 1);

    if (!profile->job.name)
        text_set(&profile->job.name, name);
    if (!profile->state)
        text_set(&profile->state, "complete");
    if (!profile->quality.gather)
        text_set(&profile->quality.gather, "local");
    if (table_count(&profile->nodes) > 0)
        profile->job.node_count =
            value_max(profile->job.node_count, (int64_t)table_count(&profile->nodes));
    free(name);
}

static void note_missing_data(struct profile *profile, struct import_run *run, size_t left_out)
{
    const char *gaps = coverage_warning(&run->coverage, profile);

    omissions_flush(&run->omissions, &profile->quality, run->options->warn);
    if (gaps) {
        words_add(&profile->quality.blind_spots, gaps);
        if (run->options->warn)
            run->options->warn("%s", gaps);
    }
    if (left_out > 0) {
        char *text = xasprintf("%zu %s left out: damaged, or of no known format.", left_out,
                               left_out == 1 ? "file was" : "files were");

        words_add(&profile->quality.blind_spots, text);
        free(text);
    }
}

struct profile *import_paths(const struct import_path *paths, size_t count,
                             const struct import_options *options, struct error *error)
{
    struct import_run run = {.options = options, .progress.total_bytes = NONE};
    struct profile *by_timeline[TIMELINE_COUNT] = {0};
    struct source_list list = {0};
    int status = 0;

    for (size_t i = 0; i < count && status == 0; i++)
        status = source_list_add(&list, &paths[i], &run, error);
    if (status == 0 && list.count == 0)
        status = error_set(error, "there is nothing to import");
    progress_bar_start(&run.progress, options->progress, list.bytes);
    if (status == 0)
        status = read_groups(&list, &run, by_timeline, error);
    progress_bar_hide(&run.progress);

    struct profile *profile = merge_timelines(by_timeline);
    if (status == 0)
        note_missing_data(profile, &run, list.left_out);
    source_list_free(&list);
    free(run.coverage.periods);
    if (status < 0) {
        profile_destroy(profile);
        return NULL;
    }
    recount_members(profile);
    describe(profile, paths, count);
    return profile;
}
