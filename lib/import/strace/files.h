/* The files that a log names. Their counters go to the profile a few thousand at a time. */
#pragma once

#include "lib/import/strace/paths.h"
#include "lib/profile/profile.h"

/* One process's calls in one second, on a path that may prove to be no file (corrections.c). */
struct provisional_calls {
    int64_t pid, rank, start_us; /* of the process */
    int64_t second;
    int64_t count, time_ns;
    struct provisional_calls *next;
};

/* One path, as one rank uses it. It lasts as long as the set. */
struct traced_file {
    const char *path;      /* as opened, but joined to a directory's descriptor */
    const char *directory; /* of a relative path, after a chdir; or NULL */
    int64_t rank;
    int64_t size_bytes;
    bool special; /* a terminal or a pipe, and so no file */
    bool deleted; /* this and the next: since it was last opened */
    const char *renamed_to;
    bool flushed;
    struct provisional_calls *provisional; /* held as long as `use` */
    struct file_use *use; /* since the last flush; it is large, so few files hold one */
    struct traced_file *next_held;
    UT_hash_handle hh;
    char key[];
};

struct traced_files {
    struct profile *profile;
    const char *node;
    bool timed; /* calls have durations */
    struct traced_file *by_key;
    struct traced_file *held;
    size_t held_count;
    struct provisional_calls *miscounted; /* of paths that proved to be no file */
    struct buffer key;
    struct path_names names;
    void *directories; /* a tsearch tree */
};

/* The set's one copy of this text; NULL for NULL. */
const char *files_keep_directory(struct traced_files *files, const char *directory);
/* `directory` is from files_keep_directory. */
struct traced_file *files_find(struct traced_files *files, int64_t rank, const char *directory,
                               const char *path);
/* Forgets that it was deleted or renamed: another file has the name now. */
void files_note_exists(struct traced_file *file);
/* Whether an S_IF type is that of a device, a pipe or a socket. */
bool file_type_is_special(int type);
/* Valid until the next call. */
struct file_use *files_use(struct traced_files *files, struct traced_file *file);
/* Puts every file into the profile, and frees the set. */
void files_finish(struct traced_files *files);
