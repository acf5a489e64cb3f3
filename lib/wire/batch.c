#include "lib/wire/batch.h"

#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/text.h"

static const char *const kind_names[] = {
    [PART_LOST] = "lost",
    [PART_PULSE] = "pulse",
    [PART_CHECKPOINT] = "checkpoint",
    [PART_FINAL] = "final",
};

struct fields {
    struct json_slice schema, gather, parts;
};

static int note_field(const char *name, struct json_slice value, void *context, struct error *error)
{
    struct fields *fields = context;

    (void)error;
    if (strcmp(name, "schema") == 0)
        fields->schema = value;
    else if (strcmp(name, "gather") == 0)
        fields->gather = value;
    else if (strcmp(name, "parts") == 0)
        fields->parts = value;
    return 0;
}

bool batch_detect(struct json_slice text)
{
    struct fields fields = {0};
    struct error ignored;

    json_walk_object(text, note_field, &fields, &ignored);
    return fields.parts.data || fields.gather.data;
}

enum part_kind part_kind_of(const struct profile *part)
{
    enum part_kind kind = PART_FINAL;

    while (kind > PART_LOST && !text_equal(part->part.kind, kind_names[kind]))
        kind--;
    return kind;
}

bool part_supersedes(enum part_kind kind, int64_t round, enum part_kind held_kind,
                     int64_t held_round)
{
    return kind > held_kind || (kind == held_kind && kind != PART_FINAL && round > held_round);
}

static int check_part(const struct profile *part, const struct job *first, struct error *error)
{
    const struct job *job = &part->job;

    if (!part->part.node || !part->part.node[0] || !part->part.kind || !known(part->part.round))
        return error_set(error, "it lacks part.node, part.round or part.kind");
    if (!job->cluster || !known(job->id) || !job->step || !job->run || !known(job->uid))
        return error_set(error, "it lacks job.cluster, job.id, job.step, job.run or job.uid");
    if (job->id != first->id || job->uid != first->uid || !text_equal(job->run, first->run) ||
        !text_equal(job->cluster, first->cluster) || !text_equal(job->step, first->step))
        return error_set(error, "it belongs to another run than the first part");
    return 0;
}

static int read_part(const char *name, struct json_slice text, void *context, struct error *error)
{
    struct batch *batch = context;

    (void)name;
    if (batch->count == BATCH_MAX_PARTS)
        return error_set(error, "a batch may hold at most %d parts", BATCH_MAX_PARTS);

    struct profile *part = profile_read_json(text.data, text.length, error);
    if (!part)
        return error_prefix(error, "part %zu", batch->count + 1);
    batch->parts = xreallocarray(batch->parts, batch->count + 1, sizeof *batch->parts);
    batch->parts[batch->count++] = (struct batch_part){part, part_kind_of(part), text};
    if (check_part(part, &batch->parts[0].profile->job, error) < 0)
        return error_prefix(error, "part %zu", batch->count);
    return 0;
}

static bool slice_is(struct json_slice slice, const char *text)
{
    return slice.length == strlen(text) && memcmp(slice.data, text, slice.length) == 0;
}

int batch_read(struct json_slice text, struct batch *batch, struct error *error)
{
    struct fields fields = {0};

    *batch = (struct batch){0};
    if (json_walk_object(text, note_field, &fields, error) < 0)
        return -1;
    if (!slice_is(fields.schema, "1"))
        return error_set(error, "this dcprof reads only batches with \"schema\": 1");
    batch->gather = slice_is(fields.gather, "\"mpi\"")      ? "mpi"
                    : slice_is(fields.gather, "\"direct\"") ? "direct"
                    : slice_is(fields.gather, "\"local\"")  ? "local"
                                                            : NULL;
    if (!batch->gather)
        return error_set(error, "gather: expected mpi, direct or local");
    if (fields.parts.data && json_walk_array(fields.parts, read_part, batch, error) < 0)
        return error_prefix(error, "parts");
    return batch->count ? 0 : error_set(error, "the batch holds no parts");
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        profile_destroy(batch->parts[i].profile);
    free(batch->parts);
    *batch = (struct batch){0};
}
