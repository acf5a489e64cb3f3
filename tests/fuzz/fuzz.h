/* What the targets share. Whatever a parser accepts must also be written, and read back. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/import/format.h"
#include "lib/profile/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Destroys the profile. */
static inline void fuzz_round_trip(struct profile *profile)
{
    struct buffer json = {0};
    struct error error;

    profile_write_json(profile, &json);
    profile_destroy(profile);
    profile = profile_read_json(json.data, json.length, &error);
    if (!profile) {
        fprintf(stderr, "cannot read what was written: %s\n", error.text);
        abort();
    }
    profile_destroy(profile);
    buffer_free(&json);
}

/* The round trip takes far longer than a parser does, so only some inputs make it. */
static inline void fuzz_imported(struct profile *profile, size_t input_bytes)
{
    if (profile && input_bytes % 16 == 0)
        fuzz_round_trip(profile);
    else
        profile_destroy(profile);
}

/* Reads the pieces as files of one group, each under its name. */
static inline void fuzz_import(const struct import_format *format, const struct span *pieces,
                               char *const *names, size_t count)
{
    struct import_run run = {.options = &(struct import_options){.threads = 1}};
    struct source sources[count];
    char folder[] = "/dev/shm/dcprof-fuzz-XXXXXX", paths[count][64];
    struct error error;

    if (!mkdtemp(folder))
        abort();
    for (size_t i = 0; i < count; i++) {
        snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
        FILE *file = fopen(paths[i], "w");

        fwrite(pieces[i].at, 1, span_length(pieces[i]), file);
        fclose(file);
        sources[i] = (struct source){paths[i], names[i], "n1", NONE, format, NULL};
    }
    format->recognises(pieces[0]);

    struct profile *profile = format->read(sources, count, &run, &error);
    for (size_t i = 0; i < count; i++)
        unlink(paths[i]);
    rmdir(folder);
    free(run.coverage.periods);
    fuzz_imported(profile, span_length(pieces[0]));
}

static inline struct span fuzz_span(const uint8_t *data, size_t size)
{
    return (struct span){(const char *)data, (const char *)data + size};
}
