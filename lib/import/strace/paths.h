/* Paths as text, and what a log has shown about the names of files. */
#pragma once

#include <uthash.h>

#include "lib/import/span.h"
#include "lib/util/buffer.h"

/* Makes `path` the result of looking up `more` from it, without "." and doubled slashes. */
void path_extend(struct buffer *path, struct span more);
/* The same for a `path` with no symbolic link in it, from which ".." can be followed. */
void path_extend_real(struct buffer *path, struct span more);
/* Appends the path. One beyond PATH_MAX, as opening each directory from the last can make, is
 * shortened to a hash and its end. */
void path_append_bounded(struct buffer *out, const char *path);

/* `{0}` knows nothing. */
struct path_names {
    struct path_pair *old_by_new;   /* of renamed files and directories */
    struct path_pair *real_by_link; /* of directories */
};

void path_names_note_rename(struct path_names *names, const char *old, const char *new);
/* Whether renames, of the file or of directories above it, lead from one path to the other. */
bool path_names_was_renamed(const struct path_names *names, const char *old, const char *new);
/* Learns of a symbolic link to a directory, from a path and the real one that -y gave for it. */
void path_names_note_real(struct path_names *names, const char *opened, const char *real);
/* Gives the path its directory's real name, if that is known. */
void path_names_resolve(const struct path_names *names, struct buffer *path);
void path_names_free(struct path_names *names);
