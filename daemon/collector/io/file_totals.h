/* A step's files, directories, mounts and failed look-ups, in bounded memory. Whatever is added
 * counts on its mount and in its directory; it counts for its file too, or once the file has been
 * folded, in `other`. */
#pragma once

#include "bpf/io/io.h"
#include "daemon/collector/io/mounts.h"
#include "daemon/collector/step.h"
#include "lib/util/seen_set.h"

struct file_totals {
    struct mounts mounts;

    /* Its own. */
    struct listed_file *files;
    struct file_row *other;
    struct table directories, failed_lookups;
    struct seen_set seen;
    int64_t nameless_calls;
    bool other_has_mapped_data;
};

enum target_kind {
    TARGET_FILE,
    TARGET_DIRECTORY,
    TARGET_ENTRY,    /* a name in a directory, of unknown type */
    TARGET_MISSING,  /* a path that may lead nowhere: it counts only on the mount */
    TARGET_NAMELESS, /* many files, whose names there was no room for */
};

/* What a call worked on. */
struct io_target {
    enum target_kind kind;
    char *path; /* as shown; NULL if nameless */
    struct mount *mount;
    uint64_t digest;     /* of the real path and the volume */
    const char *content; /* one of FILE_CONTENTS, by the real path; NULL if nameless */
};

/* Takes over `path`. */
struct io_target file_totals_target(const struct file_totals *totals, enum target_kind kind,
                                    char *path, struct mount *mount);

/* What one process did to a target in a span of time. */
struct file_activity {
    const struct use_figures *figures;
    int64_t from_us, to_us;
    uint64_t process;
    const struct rank_key *rank; /* or NULL */
    /* For a file that was open. */
    int64_t opened_us, size_bytes; /* otherwise NONE */
    const struct read_span *span;  /* all that a use has read, once it is over; otherwise NULL */
    enum mapping mapping;
};

struct file_totals *file_totals_create(const struct files_config *config, const char *kernel);
void file_totals_destroy(struct file_totals *totals);

void file_totals_add(struct file_totals *totals, const struct io_target *target,
                     const struct file_activity *activity);
void file_totals_add_failed_lookup(struct file_totals *totals, const char *path, int error,
                                   int64_t time_ns);
/* Notes that a listed file was moved or, with `renamed_to` NULL, deleted. */
void file_totals_note_path_change(struct file_totals *totals, const struct io_target *target,
                                  const char *renamed_to, int64_t time_us);

/* Whether the job has mapped any of its data, so that bytes have gone uncounted. */
bool file_totals_have_mapped_data(const struct file_totals *totals);
void file_totals_fill(const struct file_totals *totals, const char *node, struct profile *part);
