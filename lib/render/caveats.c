#include "lib/render/caveats.h"

#include <math.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/buffer.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "lib/util/units.h"

enum {
    LISTED_WORDS = 5
};

/* The first few. An item has the form SUMMARY or SUMMARY: DETAILS, and only its summary is
 * shown. */
static void append_first_words(const struct words *words, const char *separator, struct buffer *out)
{
    for (size_t i = 0; i < words->count && i < LISTED_WORDS; i++)
        buffer_printf(out, "%s%.*s", i ? separator : "", (int)strcspn(words->items[i], ":"),
                      words->items[i]);
    if (words->count > LISTED_WORDS)
        buffer_puts(out, " and more");
}

bool profile_awaits_tables(const struct profile *profile)
{
    return text_equal(profile->state, "running") && !known(profile->job.tables_updated_us) &&
           !profile->processes.rows;
}

int64_t profile_table_age_us(const struct profile *profile, const struct table *table)
{
    const struct job *job = &profile->job;
    bool is_current = table == &profile->nodes || table == &profile->node_outliers ||
                      table == &profile->devices || table == &profile->steps;

    if (is_current || !text_equal(profile->state, "running") || !known(job->tables_updated_us))
        return 0;

    int64_t age_us = job->updated_us - job->tables_updated_us;
    return age_us >= US_PER_S ? age_us : 0;
}

static void describe_running(const struct profile *profile, struct buffer *out)
{
    int64_t updated_us = profile->job.updated_us;
    int64_t age_us = profile_table_age_us(profile, &profile->ranks);

    if (!text_equal(profile->state, "running"))
        return;
    buffer_puts(out, "Still running");
    if (known(updated_us))
        buffer_printf(
            out, ": the totals are from %s ago",
            units_seconds(round((double)or_zero(clock_wall_us() - updated_us) / US_PER_S)).text);
    if (age_us)
        buffer_printf(out, "; the tables of ranks, files and the like are %s older",
                      units_us((double)age_us).text);
    else if (profile_awaits_tables(profile))
        buffer_puts(out, "; ranks, files and other tables are not reported yet");
    buffer_puts(out, ".");
}

static void describe_missing_nodes(const struct profile *profile, struct buffer *out)
{
    const struct quality *quality = &profile->quality;
    double count =
        (double)value_max(quality->missing_node_count, (int64_t)quality->missing_nodes.count);

    if (!text_equal(profile->state, "partial"))
        return;
    /* The count has a node once for each step. */
    if (count > 0 && table_count(&profile->steps) < 2)
        buffer_printf(out, "Partial: the final figures of %s node%s are missing",
                      units_count(count).text, units_plural(count));
    else
        buffer_puts(out, "Partial: some figures are missing");
    buffer_puts(out, quality->missing_nodes.count ? " (" : "");
    append_first_words(&quality->missing_nodes, ", ", out);
    buffer_printf(out, "%s, so totals are too low.", quality->missing_nodes.count ? ")" : "");
}

static void describe_coverage(const struct profile *profile, struct buffer *out)
{
    const struct hook_quality *hooks = &profile->quality.hooks;

    if (!profile_missed_calls(profile))
        return;
    buffer_printf(out,
                  "File and syscall figures are lower bounds: calls were traced for %s of the time",
                  units_percent(hooks->syscall_coverage).text);
    buffer_puts(out, hooks->coverage_causes.count ? " (" : "");
    append_first_words(&hooks->coverage_causes, "; ", out);
    buffer_printf(out, "%s. %s traces them all.", hooks->coverage_causes.count ? ")" : "",
                  known(profile->job.id) ? "--dcprof=exact, at most sites with --exclusive,"
                                         : "--exact");
}

void profile_list_uncounted(const struct profile *profile, struct buffer *out)
{
    const struct words *ways = &profile->quality.hooks.uncounted_io;

    for (size_t i = 0; i < ways->count; i++) {
        const char *way = ways->items[i];

        buffer_puts(out, i == 0 ? "" : i + 1 < ways->count ? ", " : " and ");
        buffer_puts(out, text_equal(way, "mapped") ? "mapped files"
                         : text_equal(way, "aio")  ? "AIO"
                                                   : way);
    }
}

static void describe_uncounted(const struct profile *profile, struct buffer *out)
{
    if (!profile->quality.hooks.uncounted_io.count)
        return;
    buffer_puts(out, "Bytes read and written are too low: they leave out ");
    profile_list_uncounted(profile, out);
    buffer_puts(out, ".");
}

static void describe_lost_events(const struct profile *profile, struct buffer *out)
{
    double count = (double)profile->quality.lost_events;

    if (count > 0)
        buffer_printf(out, "%s event%s lost, so counts are lower bounds.", units_count(count).text,
                      count > 1 ? "s were" : " was");
}

static void describe_skipped_lines(const struct profile *profile, struct buffer *out)
{
    double count = (double)profile->quality.skipped_lines;

    if (count > 0)
        buffer_printf(out, "%s line%s of the input could not be read.", units_count(count).text,
                      units_plural(count));
}

static void describe_skipped_packets(const struct profile *profile, struct buffer *out)
{
    double count = (double)profile->quality.skipped_packets;

    if (count > 0)
        buffer_printf(out, "%s packet%s could not be read, so TCP figures may be too low.",
                      units_count(count).text, units_plural(count));
}

static void describe_skipped_calls(const struct profile *profile, struct buffer *out)
{
    double count = (double)profile->quality.skipped_calls;

    if (count > 0)
        buffer_printf(out, "%s call%s could not be read in full, so file figures may be too low.",
                      units_count(count).text, units_plural(count));
}

static void describe_partial_layers(const struct profile *profile, struct buffer *out)
{
    const struct words *off = &profile->quality.layers_off;

    for (size_t i = 0; i < off->count; i++)
        if (profile_has_layer(profile, off->items[i]))
            buffer_printf(out, "%s%s",
                          out->length ? ", " : "Measured on only some nodes, steps or files: ",
                          off->items[i]);
    buffer_puts(out, out->length ? "." : "");
}

static void describe_layers_off(const struct profile *profile, struct buffer *out)
{
    static const char *const layers[][2] = {
        {"net", "TCP"},  {"time", "where the time went"}, {"node", "memory and nodes"},
        {"io", "files"}, {"syscalls", "system calls"},
    };
    struct buffer names = {0};

    for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
        if (profile_has_layer(profile, layers[i][0]))
            continue;
        buffer_printf(out, "%s%s", names.length ? ", " : "Not measured: ", layers[i][1]);
        buffer_printf(&names, "%s%s", names.length ? "," : "", layers[i][0]);
    }
    if (names.length && known(profile->job.id))
        buffer_printf(out, ". Next time add %s to --dcprof, or name no layer to get them all",
                      names.data);
    buffer_puts(out, names.length ? "." : "");
    buffer_free(&names);
}

/* What a table's rows are called, where that is not its name. */
static const char *row_noun(const char *table)
{
    static const char *const nouns[][2] = {
        {"endpoints", "peers"},
        {"errnos", "kinds of error"},
        {"failed_lookups", "paths that were not found"},
        {"links", "pairs of ranks"},
        {"series", "timelines"},
        {"syscalls", "kinds of system call"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(nouns); i++)
        if (text_equal(table, nouns[i][0]))
            return nouns[i][1];
    return table;
}

static void describe_folded(const struct profile *profile, struct buffer *out)
{
    for (const struct table *table = profile->tables; table < profile->tables + PROFILE_TABLE_COUNT;
         table++) {
        if (table_other(table) && table != &profile->flows && !table->spec->derived)
            buffer_printf(out, "%s%s", out->length ? ", " : "Only the busiest are listed by name: ",
                          row_noun(table->spec->name));
    }
    buffer_puts(out, out->length ? ". The totals include the rest." : "");
}

static const struct {
    enum caveat_kind kind;
    void (*describe)(const struct profile *profile, struct buffer *out);
} sources[] = {
    {CAVEAT_INCOMPLETE, describe_running},       {CAVEAT_INCOMPLETE, describe_missing_nodes},
    {CAVEAT_INCOMPLETE, describe_coverage},      {CAVEAT_INCOMPLETE, describe_lost_events},
    {CAVEAT_INCOMPLETE, describe_skipped_lines}, {CAVEAT_INCOMPLETE, describe_skipped_packets},
    {CAVEAT_INCOMPLETE, describe_skipped_calls}, {CAVEAT_INCOMPLETE, describe_partial_layers},
    {CAVEAT_INCOMPLETE, describe_uncounted},     {CAVEAT_NOT_MEASURED, describe_layers_off},
    {CAVEAT_NOT_MEASURED, describe_folded},
};

struct caveats caveats_of(const struct profile *profile)
{
    const struct words *blind_spots = &profile->quality.blind_spots;
    struct caveats caveats = {
        .items = xcalloc(ARRAY_SIZE(sources) + blind_spots->count, sizeof *caveats.items)};

    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        struct buffer text = {0};

        sources[i].describe(profile, &text);
        if (text.length)
            caveats.items[caveats.count++] = (struct caveat){
                sources[i].kind, sources[i].describe == describe_uncounted, buffer_take(&text)};
        buffer_free(&text);
    }
    for (size_t i = 0; i < blind_spots->count; i++)
        caveats.items[caveats.count++] =
            (struct caveat){CAVEAT_NOT_MEASURED, false, xstrdup(blind_spots->items[i])};
    return caveats;
}

void caveats_free(struct caveats *caveats)
{
    for (size_t i = 0; i < caveats->count; i++)
        free(caveats->items[i].text);
    free(caveats->items);
}
