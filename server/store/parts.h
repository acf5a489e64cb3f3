/* Each node's newest part, and the states of steps and jobs that follow from them. */
#pragma once

#include "lib/config/config.h"
#include "lib/wire/assembly.h"
#include "server/store/store.h"

/* A part, with what was costly to prepare before the transaction. */
struct incoming_part {
    const struct batch_part *part;
    struct buffer packed;
    char *event; /* for the live stream; NULL for a lost part */
    bool stored; /* set if it was newer than what was held */
};

struct step_status {
    int64_t step; /* its key */
    const char *state;
};

/* Idempotent, and durable on return. */
int store_add_parts(struct store *store, const struct config *config, const char *gather,
                    struct incoming_part *incoming, size_t count, int64_t now_us,
                    struct step_status *step_status, struct error *error);

/* Walks a step's parts by node, a node's figures before its loss. Start with `{0}`. */
struct stored_part {
    bool prefer_pulse; /* set it to get a newer pulse in place of a checkpoint */
    const char *node;
    int64_t lost;
    const char *gather;
    struct buffer packed;
    bool step_is_running;
};

/* Returns 1 with the next part whose node's final one is not in `assembly`, or 0 after the last. */
int store_next_part(struct store *store, int64_t step, const struct assembly *assembly,
                    struct stored_part *part, struct error *error);
void stored_part_free(struct stored_part *part);

/* Marks as partial the running steps that have been silent too long. Returns how many, or -1. */
int store_end_silent_steps(struct store *store, int64_t now_us, struct error *error);
