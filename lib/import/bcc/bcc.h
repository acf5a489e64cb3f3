/* The BCC logs of one node, read a line at a time, so that a log can be followed as it grows.
 *
 *     struct bcc_node *node = bcc_node_create("n1", NONE);
 *     struct bcc_log log = {.node = node};        one for each file
 *     bcc_log_read(&log, &line);                  for each whole line
 *     bcc_node_profile(node);                     at any time
 */
#pragma once

#include "lib/import/bcc/row.h"
#include "lib/import/format.h"

struct bcc_node;

/* `name` may be NULL, and `rank` NONE. */
struct bcc_node *bcc_node_create(const char *name, int64_t rank);
void bcc_node_destroy(struct bcc_node *node);
/* A new profile of everything read so far. What no log's tool measures is null. */
struct profile *bcc_node_profile(const struct bcc_node *node);

/* Keep it across a rotation: the tools do not print their header again. It owns no memory. */
struct bcc_log {
    struct bcc_node *node;
    enum bcc_tool expected;   /* optional: lets rows be read before any header */
    struct bcc_layout layout; /* its `tool` is what the log turned out to be */
    int64_t time_ns;          /* of the last row that had a time of day, or 0 */
    int64_t rows, bad_rows;
    struct skipped_lines skipped;
};

void bcc_log_read(struct bcc_log *log, const struct line *line);
