/* What a node uploads: {"schema": 1, "gather": "mpi", "parts": [...]}, all of one run of a step. */
#pragma once

#include "lib/profile/json.h"
#include "lib/wire/part_kind.h"

enum {
    BATCH_MAX_BYTES = 16 << 20, /* inflated */
    BATCH_MAX_PARTS = 8192,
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
