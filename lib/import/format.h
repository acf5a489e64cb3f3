/* What an import format provides, and what it is given. A new format is a row of IMPORT_FORMATS
 * and a file that defines NAME_format. */
#pragma once

#include "lib/import/coverage.h"
#include "lib/import/import.h"
#include "lib/import/input.h"
#include "lib/import/omissions.h"

/* One file. */
struct source {
    char *path;
    const char *name; /* for messages */
    const char *node; /* or NULL */
    int64_t rank;     /* or NONE, or IMPORT_RANK_AUTO */
    const struct import_format *format;
    struct input *held; /* a pipe, which cannot be opened a second time */
};

/* What the sources of one import share. */
struct import_run {
    const struct import_options *options;
    struct progress_bar progress;
    int64_t next_rank; /* for IMPORT_RANK_AUTO */
    /* A format may add each source's period; otherwise those read together have one. */
    struct coverage coverage;
    struct omissions omissions;
};

struct import_format {
    const char *name;
    /* Whether a file that begins with these bytes is of this format. */
    bool (*recognises)(struct span head);
    /* Optional. Sources of one node and rank are read together if this gives them the same text,
     * which the caller frees. NULL is a source that stands alone. */
    char *(*group)(const struct source *source);
    /* An error's text starts with the name of its source. */
    struct profile *(*read)(struct source *sources, size_t count, struct import_run *run,
                            struct error *error);
};

// clang-format off
/* The first that recognises a file reads it, so a format with a sure mark comes early. */
#define IMPORT_FORMATS(X) \
    X(capture) \
    X(saved) \
    X(bcc) \
    X(strace)
// clang-format on

#define DECLARE_FORMAT(name) extern const struct import_format name##_format;
IMPORT_FORMATS(DECLARE_FORMAT)

/* The format of what the input holds, or NULL with a message that says what it seems to be. */
const struct import_format *format_detect(struct input *input, struct error *error);

struct input *source_open(struct source *source, struct import_run *run, struct error *error);
/* Closes the input, and fails if reading it did. */
int source_close(const struct source *source, struct input *input, struct error *error);
void source_warn(const struct source *source, struct import_run *run, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The lines of one source that could not be read. `{0}` is none. */
struct skipped_lines {
    int64_t count;
    int64_t first_number;
    char first[81];
};

void skipped_add(struct skipped_lines *skipped, int64_t number, struct span text);
/* Warns about them, if there are any. */
void skipped_warn(const struct skipped_lines *skipped, const struct source *source,
                  struct import_run *run);
