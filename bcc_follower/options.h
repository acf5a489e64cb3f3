/* dcprof-gather's command line, which is the original profiler's and a little more. */
#pragma once

#include "lib/import/bcc/row.h"

enum {
    MAX_LOGS = 32
};

struct options {
    struct {
        const char *path;
        enum bcc_tool tool;
    } logs[MAX_LOGS];
    size_t log_count;
    const char *output; /* NULL for stdout */
    int64_t port;       /* 0 for none */
    bool any_user;
    double interval_s;
    int64_t capacity;
    int64_t rounds; /* 0 for no end */
    bool help;
};

extern const char options_usage[];

int options_parse(struct options *options, int argc, char **argv, struct error *error);
