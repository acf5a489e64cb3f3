/* A profile that dcprof wrote with --json, so that imports and jobs can be merged later. */
#include "lib/import/format.h"
#include "lib/profile/json.h"

/* Pretty-printing makes a profile several times the size that it was written with. */
enum {
    MAX_BYTES = 8 * PROFILE_MAX_JSON_BYTES
};

static bool recognises(struct span head)
{
    while (span_take(&head, "\n") || span_take(&head, "\r") || span_take(&head, " "))
        ;
    return span_starts(head, "{") && span_find(head, "\"schema\"");
}

static struct profile *read_saved(struct source *source, size_t count, struct import_run *run,
                                  struct error *error)
{
    struct input *input = source_open(source, run, error);
    struct profile *profile = NULL;

    (void)count;
    if (!input)
        return NULL;

    struct span text = input_peek(input, MAX_BYTES + 1);
    if (span_length(text) > MAX_BYTES)
        error_set(error, "it is larger than a profile's limit of %d MB", MAX_BYTES / 1000000);
    else if (input_check(input, error) == 0)
        profile = profile_read_json(text.at, span_length(text), error);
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
