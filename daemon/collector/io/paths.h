/* Paths: from the pieces that the hooks send to what a profile shows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "bpf/io/io.h"
#include "lib/profile/table.h"

/* Starts a path whose beginning is not known. */
#define PATH_CUT_MARK "..."

/* The event's first or second path, for the caller to free; NULL if the event's `size` is too short
 * for it. `*mount_length` is how much of it is the mount point of its resolved part. */
char *path_of_event(const struct path_event *event, size_t size, int which, size_t *mount_length);

/* The length of the directory that holds `path`. */
size_t path_directory_length(const char *path);

/* Takes over `path`. If it is at or below one of `patterns`, which have spaces between them, it
 * gives way to "PATTERN/(hidden)". */
char *path_hide(char *path, const char *patterns);

/* Abbreviates the lighter rows' long paths once the heavier ones have taken their room in a part.
 * The path must be the table's first column. */
void paths_abbreviate(struct table *table);
