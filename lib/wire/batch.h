/* What a node uploads: {"schema": 1, "gather": "mpi", "parts": [...]}, all of one run of a step. */
#pragma once

#include "lib/profile/json.h"

enum {
    BATCH_MAX_BYTES = 16 << 20, /* inflated */
    BATCH_MAX_PARTS = 8192,
};

/* A node's part replaces its earlier one of a lesser kind, whatever their rounds. */
enum part_kind {
    PART_LOST, /* holds no figures, only the reason */
    PART_PULSE,
    PART_CHECKPOINT,
    PART_FINAL,
};

struct batch_part {
    struct profile *profile; /* set it to NULL to take it over */
    enum part_kind kind;
    struct json_slice text; /* within the batch's text */
};

struct batch {
    const char *gather;
    struct batch_part *parts; /* at least one */
    size_t count;
};

/* Whether the JSON is meant as a batch rather than as a profile. */
bool batch_detect(struct json_slice text);
/* Free the batch after a failure too. */
int batch_read(struct json_slice text, struct batch *batch, struct error *error);
void batch_free(struct batch *batch);

/* The kind of a part that batch_read accepts. */
enum part_kind part_kind_of(const struct profile *part);
/* Whether a node's figures should replace those held. There is only one final part: the first. */
bool part_supersedes(enum part_kind kind, int64_t round, enum part_kind held_kind,
                     int64_t held_round);
