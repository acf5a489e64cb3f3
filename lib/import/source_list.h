/* Finds the files behind the paths and the format of each, before any is read in full: so a mistake
 * in the last argument is reported at once. */
#pragma once

#include "lib/import/format.h"

struct source_list {
    struct source *sources;
    size_t count;
    size_t left_out; /* files in directories that could not be used */
    int64_t bytes;   /* NONE if one is a pipe */
    void *seen;      /* a tsearch tree of inodes */
};

int source_list_add(struct source_list *list, const struct import_path *path,
                    struct import_run *run, struct error *error);
void source_list_free(struct source_list *list);
