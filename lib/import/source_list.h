/* Finds the files behind the paths and the format of each, before any is read in full: a mistake in
 * the last argument should not cost the wait for the first. */
#pragma once

#include "lib/import/format.h"

struct survey {
    struct source *sources;
    size_t count;
    size_t left_out; /* files in directories that could not be used */
    int64_t bytes;   /* NONE if one is a pipe */
    void *seen;      /* a tsearch tree of inodes */
};

int survey_path(struct survey *survey, const struct import_path *path, struct import_run *run,
                struct error *error);
void survey_free(struct survey *survey);
