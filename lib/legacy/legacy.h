/* The original profiler's text format, routes and pages, from any profile's processes. Nothing here
 * knows an HTTP library. Its "rank" is the index of a node, not the application's rank. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"

struct legacy_source {
    const struct profile *profile; /* only `processes` and `nodes` are read; may be unfinished */
    bool rank_is_node_index;       /* in each process row; otherwise `nodes` gives the order */
    const char *query; /* optional, for the pages' links to keep, as "?job=12"; escaped */
};

struct legacy_reply {
    int status;
    const char *content_type;
    struct buffer body; /* for the caller to free */
};

/* Appends nine lines for each process that used TCP. */
void legacy_write_text(const struct legacy_source *source, struct buffer *out);

/* `path` is decoded and has no query: /api/get/all, /api/get/RANK/PID, /api/get/NAME; and the pages
 * /, /names and /NAME. Their links are relative, so they work below any prefix. */
struct legacy_reply legacy_answer(const struct legacy_source *source, const char *path);
