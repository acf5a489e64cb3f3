#include "daemon/reporter/outbox.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "daemon/reporter/spool.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/wire/run_key.h"

enum {
    LEAST_PART_BYTES = 1024 /* so that a batch's limit also bounds its number of parts */
};

struct outbox_run *outbox_find(const struct outbox *outbox, const struct run_key *key)
{
    struct outbox_run *run = outbox->runs;

    while (run && !run_key_equal(&run->source.key, key))
        run = run->next;
    return run;
}

struct outbox_run *outbox_get_run(struct outbox *outbox, const struct part_source *source)
{
    struct outbox_run *run = outbox_find(outbox, &source->key);

    if (!run) {
        run = xcalloc(1, sizeof *run);
        run->source = *source;
        run->age = outbox->runs_created++;
        DL_APPEND(outbox->runs, run);
    }
    return run;
}

void outbox_remove_run_if_done(struct outbox *outbox, struct outbox_run *run)
{
    if (run->parts || run->collecting || run->group)
        return;
    DL_DELETE(outbox->runs, run);
    free(run);
}

/* Other nodes' parts do not count: each member has one batch at most, and keeps its own copy. */
static size_t memory_footprint(const struct packed_part *part)
{
    return part->rank ? 0 : sizeof *part + part->length;
}

static void remove_part(struct outbox *outbox, struct outbox_run *run, struct packed_part *part)
{
    if (part->body) {
        outbox->memory_bytes -= memory_footprint(part);
    } else {
        outbox->spool_bytes -= spool_footprint(part);
        spool_remove(outbox->spool_dir, &run->source, part);
    }
    DL_DELETE(run->parts, part);
    packed_part_destroy(part);
}

static void drop(struct outbox *outbox, struct outbox_run *run, struct packed_part *part,
                 const char *reason)
{
    log_line("step %u.%s: dropped its %s part (round %u): %s", run->source.key.job_id,
             run->source.key.step, part_kind_name(part->kind), part->round, reason);
    remove_part(outbox, run, part);
}

static struct packed_part *find_own(const struct outbox_run *run, enum part_kind kind)
{
    struct packed_part *part = run->parts;

    while (part && (part->rank || part->kind != kind))
        part = part->next;
    return part;
}

static bool drop_oldest(struct outbox *outbox, enum part_kind kind, bool spooled)
{
    struct outbox_run *run, *oldest = NULL;
    struct packed_part *part, *victim = NULL;

    DL_FOREACH (outbox->runs, run) {
        DL_FOREACH (run->parts, part) {
            if (part->kind == kind && !part->rank && !part->in_flight && !part->body == spooled &&
                (!oldest || run->age < oldest->age)) {
                oldest = run;
                victim = part;
            }
        }
    }
    if (victim)
        drop(outbox, oldest, victim,
             spooled ? "the spool is at [reporter] spool_max_bytes" : "too much waits in memory");
    return victim;
}

static void enforce_limits(struct outbox *outbox)
{
    static const enum part_kind cheapest_first[] = {PART_PULSE, PART_CHECKPOINT, PART_FINAL,
                                                    PART_LOST};

    for (size_t i = 0; i < ARRAY_SIZE(cheapest_first); i++) {
        enum part_kind kind = cheapest_first[i];

        while (outbox->spool_bytes > outbox->spool_limit && drop_oldest(outbox, kind, true))
            ;
        while (outbox->memory_bytes > outbox->memory_limit && drop_oldest(outbox, kind, false))
            ;
    }
}

static bool supersedes(const struct packed_part *newer, const struct packed_part *older)
{
    if (newer->rank || older->rank || newer->round < older->round || older->kind == PART_PULSE)
        return false;
    return newer->kind == older->kind ||
           (newer->kind == PART_FINAL && older->kind == PART_CHECKPOINT);
}

static void insert(struct outbox *outbox, struct outbox_run *run, struct packed_part *part,
                   bool spooled)
{
    struct packed_part *older, *next;

    DL_FOREACH_SAFE (run->parts, older, next)
        if (supersedes(part, older) && !older->in_flight)
            remove_part(outbox, run, older);
    if (spooled) {
        free(part->body);
        part->body = NULL;
        outbox->spool_bytes += spool_footprint(part);
    } else {
        outbox->memory_bytes += memory_footprint(part);
    }
    DL_APPEND(run->parts, part);
}

/* dcprofd sends a new reporter every unacknowledged part, even one that is already in the spool. */
static bool is_repeat(const struct outbox_run *run, const struct packed_part *part)
{
    for (const struct packed_part *known = run->parts; known; known = known->next)
        if (supersedes(known, part))
            return true;
    return false;
}

static bool try_spool(const struct outbox *outbox, const struct outbox_run *run,
                      const struct packed_part *part)
{
    struct error error;

    if (!outbox->spool_dir || part->rank || part->kind == PART_PULSE ||
        spool_footprint(part) > outbox->spool_limit / 2)
        return false;
    if (spool_write(outbox->spool_dir, &run->source, part, &error) == 0)
        return true;
    log_line("%s; keeping it in memory", error.text);
    return false;
}

void outbox_add(struct outbox *outbox, struct outbox_run *run, struct packed_part *part)
{
    if (is_repeat(run, part)) {
        packed_part_destroy(part);
        return;
    }
    insert(outbox, run, part, try_spool(outbox, run, part));
    enforce_limits(outbox);
}

static void load_part(const struct part_source *source, struct packed_part *part, void *outbox)
{
    struct outbox_run *run = outbox_get_run(outbox, source);

    if (is_repeat(run, part))
        packed_part_destroy(part);
    else
        insert(outbox, run, part, true);
}

void outbox_load(struct outbox *outbox)
{
    if (outbox->spool_dir)
        spool_scan(outbox->spool_dir, load_part, outbox);
    enforce_limits(outbox);
}

void outbox_free(struct outbox *outbox)
{
    for (struct outbox_run *run = outbox->runs, *next; run; run = next) {
        next = run->next;
        packed_part_destroy_list(run->parts);
        free(run);
    }
    outbox->runs = NULL;
    outbox->spool_bytes = outbox->memory_bytes = 0;
}

void outbox_remove_members_parts(struct outbox *outbox, struct outbox_run *run)
{
    struct packed_part *part, *next;

    DL_FOREACH_SAFE (run->parts, part, next)
        if (part->rank)
            remove_part(outbox, run, part);
}

/* The lost part goes after all of the node's others. */
bool outbox_is_waiting(const struct outbox_run *run, const struct packed_part *part)
{
    if (part->in_flight)
        return false;
    if (part->rank || part->kind != PART_LOST)
        return true;
    return !run->collecting && !find_own(run, PART_FINAL) && !find_own(run, PART_CHECKPOINT) &&
           !find_own(run, PART_PULSE);
}

bool outbox_has_batch_in_flight(const struct outbox_run *run)
{
    const struct packed_part *part = run->parts;

    while (part && !part->in_flight)
        part = part->next;
    return part;
}

static struct packed_part *copy_with_body(struct outbox *outbox, struct outbox_run *run,
                                          struct packed_part *part)
{
    struct error error;

    if (part->body)
        return packed_part_create(part->kind, part->round, part->body, part->length);
    struct packed_part *copy = spool_read(outbox->spool_dir, &run->source, part, &error);
    if (!copy)
        drop(outbox, run, part, error.text);
    return copy;
}

struct packed_part *outbox_begin_batch(struct outbox *outbox, struct outbox_run *run, size_t limit)
{
    struct packed_part *copies = NULL;
    size_t total = 0;

    for (struct packed_part *part = run->parts, *next; part; part = next) {
        next = part->next;
        if (!outbox_is_waiting(run, part))
            continue;
        size_t size = MAX(MAX(part->json_bytes, part->length), LEAST_PART_BYTES);
        if (copies && (run->one_at_a_time || total + size > limit))
            break;
        struct packed_part *copy = copy_with_body(outbox, run, part);
        if (copy) {
            DL_APPEND(copies, copy);
            part->in_flight = true;
            total += size;
        } else {
            next = run->parts; /* the lost part may be due now */
        }
    }
    return copies;
}

void outbox_batch_stored(struct outbox *outbox, struct outbox_run *run)
{
    struct packed_part *part = find_own(run, PART_FINAL), *lost = find_own(run, PART_LOST), *next;

    /* Remove the lost part before the final one: after a crash between the two, a spool with only
     * the lost part would report a complete run as lost. */
    if (part && part->in_flight && lost)
        remove_part(outbox, run, lost);
    DL_FOREACH_SAFE (run->parts, part, next)
        if (part->in_flight)
            remove_part(outbox, run, part);
}

void outbox_batch_failed(struct outbox_run *run)
{
    for (struct packed_part *part = run->parts; part; part = part->next)
        part->in_flight = false;
}

void outbox_batch_refused(struct outbox *outbox, struct outbox_run *run, const char *reason)
{
    struct packed_part *part, *last = NULL;
    size_t count = 0;

    DL_FOREACH (run->parts, part) {
        if (part->in_flight) {
            last = part;
            count++;
        }
    }
    outbox_batch_failed(run);
    if (count == 1 && !last->rank)
        drop(outbox, run, last, reason);
    else
        run->one_at_a_time = true;
}
