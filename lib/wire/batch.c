#include "lib/wire/batch.h"

#include "lib/util/alloc.h"
#include "lib/util/text.h"

static const char *const gather_names[] = {"mpi", "direct", "local"};

bool batch_detect(struct json_slice text)
{
    struct json_scanner scanner = json_scan_begin(text);
    struct json_slice name;
    struct error ignored;
    bool found = false;

    if (json_scan_object(&scanner))
        while (json_scan_member(&scanner, &name) &&
               !(found = json_slice_is(name, "parts") || json_slice_is(name, "gather")))
            json_scan_skip(&scanner);
    json_scan_end(&scanner, 0, &ignored);
    return found;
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

static int read_part(struct json_scanner *scanner, struct batch *batch, struct error *error)
{
    if (batch->count == BATCH_MAX_PARTS)
        return error_set(error, "a batch may hold at most %d parts", BATCH_MAX_PARTS);

    const char *start = json_scan_position(scanner);
    struct profile *part = profile_scan_json(scanner, error);
    if (!part)
        return error_prefix(error, "part %zu", batch->count + 1);

    struct json_slice text = {start, (size_t)(scanner->at - start)};
    batch->parts = xreallocarray(batch->parts, batch->count + 1, sizeof *batch->parts);
    batch->parts[batch->count++] =
        (struct batch_part){part, part_kind_parse(part->part.kind), text};
    if (check_part(part, &batch->parts[0].profile->job, error) < 0)
        return error_prefix(error, "part %zu", batch->count);
    return 0;
}

static int read_parts(struct json_scanner *scanner, struct batch *batch, struct error *error)
{
    if (!json_scan_array(scanner))
        return json_scan_expected(scanner, "a JSON array", error);
    while (json_scan_element(scanner))
        if (read_part(scanner, batch, error) < 0)
            return -1;
    return 0;
}

static const char *read_gather(struct json_scanner *scanner)
{
    struct json_slice text;

    if (json_scan_string(scanner, &text))
        for (size_t i = 0; i < ARRAY_SIZE(gather_names); i++)
            if (json_slice_is(text, gather_names[i]))
                return gather_names[i];
    return NULL;
}

static int read_fields(struct json_scanner *scanner, struct batch *batch, struct error *error)
{
    bool has_schema = false;

    if (!json_scan_object(scanner))
        return error_set(error, "expected a JSON object");
    for (struct json_slice name; json_scan_member(scanner, &name);) {
        if (json_slice_is(name, "schema")) {
            if (!(has_schema = json_slice_is(json_scan_skip(scanner), "1")))
                break;
        } else if (json_slice_is(name, "gather")) {
            batch->gather = read_gather(scanner);
        } else if (!json_slice_is(name, "parts")) {
            json_scan_skip(scanner);
        } else if (read_parts(scanner, batch, error) < 0) {
            return error_prefix(error, "parts");
        }
    }
    if (json_scan_check(scanner, error) < 0)
        return -1;
    return has_schema ? 0 : error_set(error, "this dcprof reads only batches with \"schema\": 1");
}

int batch_read(struct json_slice text, struct batch *batch, struct error *error)
{
    struct json_scanner scanner = json_scan_begin(text);

    *batch = (struct batch){0};
    if (json_scan_end(&scanner, read_fields(&scanner, batch, error), error) < 0)
        return -1;
    if (!batch->gather)
        return error_set(error, "gather: expected mpi, direct or local");
    return batch->count ? 0 : error_set(error, "the batch holds no parts");
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        profile_destroy(batch->parts[i].profile);
    free(batch->parts);
    *batch = (struct batch){0};
}
