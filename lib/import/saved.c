/* A profile that dcprof wrote with --json, so that imports and jobs can be merged later. */
#include "lib/import/saved.h"
#include "lib/import/format.h"
#include "lib/profile/json.h"
#include "lib/wire/batch.h"

/* Pretty-printing makes a profile several times the size that it was written with. */
enum {
    MAX_BYTES = 8 * PROFILE_MAX_JSON_BYTES
};

bool saved_is_json(struct span head)
{
    while (span_take(&head, "\n") || span_take(&head, "\r") || span_take(&head, " ") ||
           span_take(&head, "\t"))
        ;
    return span_starts(head, "{");
}

static bool recognises(struct span head)
{
    return saved_is_json(head) && span_find(head, "\"schema\"");
}

int saved_read_text(struct input *input, struct span *text, struct error *error)
{
    *text = input_peek(input, MAX_BYTES + 1);
    if (span_length(*text) > MAX_BYTES)
        return error_set(error, "it is larger than a profile's limit of %d MB",
                         MAX_BYTES / 1000000);
    return input_check(input, error);
}

/* A batch would pass for a profile in which nothing was measured. */
static struct profile *decode(struct span text, struct error *error)
{
    if (!batch_detect((struct json_slice){text.at, span_length(text)}))
        return profile_read_json(text.at, span_length(text), error);
    error_set(error,
              "it is a batch of parts; use `dcprof report FILE`, whose --json can be imported");
    return NULL;
}

static struct profile *read_saved(struct source *source, size_t count, struct import_run *run,
                                  struct error *error)
{
    struct input *input = source_open(source, run, error);
    struct profile *profile = NULL;
    struct span text;

    (void)count;
    if (!input)
        return NULL;
    if (saved_read_text(input, &text, error) == 0)
        profile = decode(text, error);
    input_close(input);

    if (!profile) {
        error_prefix(error, "%s", source->name);
        return NULL;
    }
    if (source->node || source->rank != NONE)
        source_warn(source, run, "a profile keeps its own nodes and ranks");
    table_clear(&profile->findings);
    return profile;
}

const struct import_format saved_format = {
    .name = "profile",
    .recognises = recognises,
    .read = read_saved,
};
