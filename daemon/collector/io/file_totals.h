/* A step's files, directories, mounts and failed look-ups, in bounded memory. Whatever is entered
 * counts on its mount and in its directory; it counts for its file too, or once the file has been
 * folded, in `other`. */
#pragma once

#include "bpf/io/io.h"
#include "daemon/collector/io/mounts.h"
#include "daemon/collector/step.h"
#include "lib/util/seen_set.h"

struct catalog {
    struct mounts mounts;

    /* Its own. */
    struct catalog_file *files;
    struct file_row *other;
    struct table directories, failed_lookups;
    struct seen_set seen;
    int64_t nameless_calls;
    bool other_has_mapped_data;
};

enum place_kind {
    PLACE_FILE,
    PLACE_DIRECTORY,
    PLACE_ENTRY,    /* a name in a directory, of unknown type */
    PLACE_MISSING,  /* a path that may lead nowhere: it counts only on the mount */
    PLACE_NAMELESS, /* many files, whose names there was no room for */
};

struct place {
    enum place_kind kind;
    char *path; /* as shown; NULL if nameless */
    struct mount *mount;
    uint64_t digest;     /* of the real path and the volume */
    const char *content; /* one of FILE_CONTENTS, by the real path; NULL if nameless */
};

/* Takes over `path`. */
struct place catalog_place(const struct catalog *catalog, enum place_kind kind, char *path,
                           struct mount *mount);

struct catalog_entry {
    const struct use_figures *figures;
    int64_t from_us, to_us;
    uint64_t process;
    const struct rank_key *rank; /* or NULL */
    /* For a file that was open. */
    int64_t opened_us, size_bytes; /* otherwise NONE */
    const struct read_span *span;  /* all that a use has read, once it is over; otherwise NULL */
    enum mapping mapping;
};

struct catalog *catalog_create(const struct files_config *config, const char *kernel);
void catalog_destroy(struct catalog *catalog);

void catalog_enter(struct catalog *catalog, const struct place *place,
                   const struct catalog_entry *entry);
void catalog_fail_lookup(struct catalog *catalog, const char *path, int error, int64_t time_ns);
/* Notes that a listed file was moved or, with `renamed_to` NULL, deleted. */
void catalog_note_path_change(struct catalog *catalog, const struct place *place,
                              const char *renamed_to, int64_t time_us);

/* Whether the job has mapped any of its data, so that bytes have gone uncounted. */
bool catalog_has_mapped_data(const struct catalog *catalog);
void catalog_fill(const struct catalog *catalog, const char *node, struct profile *part);
