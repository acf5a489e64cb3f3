/* Other tools' files, read into one profile. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/error.h"

/* Numbers the logs from 0, in the order they are read. */
#define IMPORT_RANK_AUTO INT64_C(-2)

struct import_path {
    const char *path; /* a file, a directory, or "-" for standard input */
    const char *node; /* or NULL */
    int64_t rank;     /* or NONE, or IMPORT_RANK_AUTO */
};

struct import_options {
    int threads;   /* for captures; the result does not depend on it */
    bool progress; /* on stderr */
    void (*warn)(const char *format, ...) __attribute__((format(printf, 1, 2))); /* or NULL */
};

/* The result is not yet finished (profile_finish), and has no findings. */
struct profile *import_paths(const struct import_path *paths, size_t count,
                             const struct import_options *options, struct error *error);
