#include "lib/wire/assembly.h"

#include <inttypes.h>
#include <string.h>

#include "lib/profile/pairing.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/hostlist.h"
#include "lib/util/text.h"
#include "lib/wire/pulse.h"

#define LOSS_PREFIX "No final figures from "

enum {
    NAMED_NODES = 3, /* in a sentence */
    MAX_REASONS = 8,
    MANY_NODES = 64,
    FEW_FLOWS = 1 << 14,
    MAX_START_SPREAD_S = 15,
};

/* One node of the step. */
struct contributor {
    char *node;
    enum part_kind kind; /* of its figures; PART_LOST without any */
    const char *loss;    /* why no final part will come */
    bool explained;
    UT_hash_handle hh;
};

struct assembly {
    struct profile *profile;
    struct contributor *contributors;
    struct quality early;  /* only `gather`, of all parts; used until a final part has come */
    size_t unpaired_flows; /* when it was last condensed */
    bool of_pulses;
};

struct assembly *assembly_create(void)
{
    struct assembly *assembly = xcalloc(1, sizeof *assembly);

    assembly->profile = profile_create();
    record_init(quality_columns, &assembly->early);
    return assembly;
}

struct assembly *assembly_create_for_pulses(void)
{
    struct assembly *assembly = assembly_create();

    assembly->of_pulses = true;
    return assembly;
}

void assembly_destroy(struct assembly *assembly)
{
    if (!assembly)
        return;

    struct contributor *each = assembly->contributors;
    HASH_CLEAR(hh, assembly->contributors);
    for (struct contributor *next; each; each = next) {
        next = each->hh.next;
        free(each->node);
        text_set(&each->loss, NULL);
        free(each);
    }
    record_clear(quality_columns, &assembly->early);
    profile_destroy(assembly->profile);
    free(assembly);
}

static struct contributor *find_contributor(const struct assembly *assembly, const char *node)
{
    struct contributor *found;

    HASH_FIND_STR(assembly->contributors, node, found);
    return found;
}

static struct contributor *contributor_for(struct assembly *assembly, const char *node)
{
    struct contributor *contributor = find_contributor(assembly, node);

    if (!contributor) {
        contributor = xcalloc(1, sizeof *contributor);
        contributor->node = xstrdup(node);
        HASH_ADD_KEYPTR(hh, assembly->contributors, contributor->node, strlen(node), contributor);
    }
    return contributor;
}

bool assembly_has_final(const struct assembly *assembly, const char *node)
{
    const struct contributor *contributor = find_contributor(assembly, node);

    return contributor && contributor->kind == PART_FINAL;
}

static char *take_reason(struct words *sentences)
{
    struct buffer reason = {0};

    for (size_t i = 0; i < sentences->count; i++)
        buffer_printf(&reason, "%s%s", i ? " " : "", sentences->items[i]);
    if (!reason.length)
        buffer_puts(&reason, "The collector stopped.");
    words_clear(sentences);
    return buffer_take(&reason);
}

static void note_gather(struct quality *quality, const char *gather)
{
    struct quality one;

    record_init(quality_columns, &one);
    one.gather = gather;
    record_merge(quality_columns, quality, &one);
}

void assembly_add(struct assembly *assembly, struct profile *part, const char *gather)
{
    bool is_new = !find_contributor(assembly, part->part.node);
    struct contributor *contributor = contributor_for(assembly, part->part.node);
    enum part_kind kind = part_kind_parse(part->part.kind);

    if (kind == PART_LOST && !contributor->loss && contributor->kind != PART_FINAL)
        contributor->loss = take_reason(&part->quality.blind_spots);
    if (!is_new) {
        profile_destroy(part);
        return;
    }
    contributor->kind = kind;
    text_set(&part->quality.gather, kind == PART_FINAL ? gather : NULL);
    note_gather(&assembly->early, gather);
    if (kind == PART_PULSE || kind == PART_CHECKPOINT)
        part->job.tables_updated_us =
            kind == PART_PULSE ? part->job.start_us : part->job.updated_us;
    if (assembly->of_pulses)
        pulse_drop_tables(part);
    pairing_sum_flows_within_node(part);
    profile_merge(assembly->profile, part);
}

void assembly_merge(struct assembly *assembly, struct assembly *more)
{
    for (struct contributor *each = more->contributors; each; each = each->hh.next) {
        struct contributor *same = contributor_for(assembly, each->node);

        same->kind = each->kind;
        text_set(&same->loss, each->loss);
    }
    record_merge(quality_columns, &assembly->early, &more->early);
    profile_merge(assembly->profile, more->profile);
    more->profile = NULL;
    assembly_destroy(more);
    /* Unpaired flows make each further merge slower, so pair them once they have doubled. That is
     * safe only if ranks are grouped. Single ranks may have more links than the table holds, and
     * which of those links are exact is known only if all of them are made at once. */
    if (assembly->profile->groups.rows.rank_span > 1 &&
        table_count(&assembly->profile->flows) > 2 * assembly->unpaired_flows + FEW_FLOWS)
        assembly_condense(assembly);
}

void assembly_condense(struct assembly *assembly)
{
    if (assembly->profile->job.node_count > MANY_NODES)
        pairing_make_links(assembly->profile);
    assembly->unpaired_flows = table_count(&assembly->profile->flows);
}

const char *assembly_state(int64_t nodes, int64_t final_nodes, int64_t ended_nodes, bool silent)
{
    if (final_nodes >= nodes)
        return "complete";
    return silent || ended_nodes >= nodes ? "partial" : "running";
}

/* The node list comes from the user's environment, so it counts only if it fits the facts. */
static void add_nodes_without_parts(struct assembly *assembly)
{
    const struct job *job = &assembly->profile->job;
    struct hostlist list = {0};
    struct error ignored;
    size_t with_parts = 0;

    if (!job->node_list || hostlist_expand(job->node_list, &list, &ignored) < 0)
        return;
    for (size_t i = 0; i < list.count; i++)
        with_parts += find_contributor(assembly, list.names[i]) != NULL;
    if ((int64_t)list.count == job->node_count && with_parts == HASH_COUNT(assembly->contributors))
        for (size_t i = 0; i < list.count; i++)
            contributor_for(assembly, list.names[i]);
    hostlist_free(&list);
}

/* One sentence for `first`, the later nodes that were lost for the same reason, and `unnamed`. */
static void explain_loss(struct quality *quality, struct contributor *first, int64_t unnamed)
{
    struct buffer text = {0};
    int named = 0;

    buffer_puts(&text, LOSS_PREFIX);
    for (struct contributor *each = first; each; each = each->hh.next) {
        if (each->kind == PART_FINAL || !text_equal(each->loss, first->loss))
            continue;
        each->explained = true;
        if (named < NAMED_NODES)
            buffer_printf(&text, "%s%s", named++ ? ", " : "", each->node);
        else
            unnamed++;
    }
    if (unnamed)
        buffer_printf(&text, "%s%" PRId64 " %snode%s", named ? " and " : "", unnamed,
                      named ? "more " : "", unnamed == 1 ? "" : "s");
    buffer_printf(&text, ": %s",
                  first && first->loss ? first->loss : "Nothing more reached the server.");
    words_add(&quality->blind_spots, text.data);
    buffer_free(&text);
}

/* Stored profiles have the reason only in the sentence that explain_loss wrote. */
struct node_loss assembly_find_loss(const struct profile *profile)
{
    const struct words *spots = &profile->quality.blind_spots;

    for (size_t i = 0; i < spots->count; i++) {
        if (strncmp(spots->items[i], LOSS_PREFIX, strlen(LOSS_PREFIX)) == 0) {
            const char *colon = strstr(spots->items[i], ": ");

            return (struct node_loss){spots->items[i], colon ? colon + 2 : NULL};
        }
    }
    return (struct node_loss){0};
}

static int compare_contributors(const struct contributor *a, const struct contributor *b)
{
    return text_compare(a->node, b->node);
}

/* While a step runs, a node is missing only if it is lost or has sent nothing. */
static void list_missing(struct assembly *assembly, int64_t nodes, bool running)
{
    struct quality *quality = &assembly->profile->quality;
    int reasons = 0;

    add_nodes_without_parts(assembly);
    HASH_SORT(assembly->contributors, compare_contributors);

    int64_t unnamed = nodes - HASH_COUNT(assembly->contributors);
    quality->missing_node_count = unnamed;
    for (struct contributor *each = assembly->contributors; each; each = each->hh.next) {
        if (each->kind == PART_FINAL || (running && !each->loss && each->kind != PART_LOST))
            continue;
        quality->missing_node_count++;
        words_add(&quality->missing_nodes, each->node);
        if (!each->explained && (each->loss || !running) && reasons++ < MAX_REASONS)
            explain_loss(quality, each, 0);
    }
    if (unnamed > 0 && !running)
        explain_loss(quality, NULL, unnamed);
}

/* A step's nodes start together, so a wide spread is likely that of their clocks. */
static void note_clock_spread(struct profile *profile)
{
    int64_t latest_us = NONE;

    TABLE_FOR_EACH (const struct node_row, node, &profile->nodes)
        latest_us = value_max(latest_us, node->start_us);
    if (!known(latest_us) || !known(profile->job.start_us))
        return;

    int64_t spread_s = (latest_us - profile->job.start_us) / US_PER_S;
    if (spread_s <= MAX_START_SPREAD_S)
        return;
    char *sentence = xasprintf("The nodes began %" PRId64 " s apart by their own clocks. If those "
                               "differ, the elapsed time, and rates and series across nodes, are "
                               "off by as much.",
                               spread_s);
    words_add(&profile->quality.blind_spots, sentence);
    free(sentence);
}

struct profile *assembly_finish(struct assembly *assembly, bool silent)
{
    struct profile *profile = assembly->profile;
    int64_t nodes = value_max(profile->job.node_count, HASH_COUNT(assembly->contributors));
    int64_t finals = 0, ended = 0, pulses = 0;

    for (const struct contributor *each = assembly->contributors; each; each = each->hh.next) {
        finals += each->kind == PART_FINAL;
        ended += each->kind == PART_FINAL || each->loss;
        pulses += each->kind == PART_PULSE;
    }
    text_set(&profile->state, assembly_state(nodes, finals, ended, silent));
    record_clear(part_columns, &profile->part);
    profile->job.node_count = nodes;
    profile->job.end_us =
        value_max(profile->job.end_us, finals < nodes ? profile->job.updated_us : NONE);
    profile->quality.missing_node_count = 0;
    if (!finals)
        text_set(&profile->quality.gather, assembly->early.gather);
    if (finals < nodes)
        list_missing(assembly, nodes, text_equal(profile->state, "running"));
    if (!text_equal(profile->state, "running") || pulses == HASH_COUNT(assembly->contributors))
        profile->job.tables_updated_us = NONE;
    if (pulses && !assembly->of_pulses)
        words_add(&profile->quality.blind_spots,
                  "Nodes that have sent no checkpoint count in the totals, but their ranks, "
                  "processes, files and connections are not listed.");
    note_clock_spread(profile);

    assembly->profile = NULL;
    assembly_destroy(assembly);
    profile_finish(profile);
    return profile;
}

static int newest_first(const void *first, const void *second)
{
    const struct batch_part *a = first, *b = second;

    if (a->kind != b->kind)
        return a->kind > b->kind ? -1 : 1;
    return (a->profile->part.round < b->profile->part.round) -
           (a->profile->part.round > b->profile->part.round);
}

struct profile *assembly_of_batch(struct batch *batch)
{
    struct assembly *assembly = assembly_create();
    bool has_ended = false;

    qsort(batch->parts, batch->count, sizeof *batch->parts, newest_first);
    for (struct batch_part *part = batch->parts; part < batch->parts + batch->count; part++) {
        has_ended |= part->kind == PART_FINAL;
        assembly_add(assembly, part->profile, batch->gather);
        part->profile = NULL;
    }
    return assembly_finish(assembly, has_ended);
}
