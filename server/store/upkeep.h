/* Deleting from the database, and measuring it. Deletions go a few jobs to a transaction, so that
 * uploads get their turn; each of those calls returns how many it removed, or -1. */
#pragma once

#include <stdint.h>

#include "server/store/store.h"

/* Some of the jobs that were last heard of before then. */
int store_delete_old_jobs(struct store *store, int64_t before_us, struct error *error);
/* The oldest job that has ended, if the database holds more than that. */
int store_delete_beyond_size(struct store *store, int64_t max_bytes, struct error *error);
/* The parts and pulses of some steps that were complete by then; their profiles stay. */
int store_drop_parts(struct store *store, int64_t before_us, struct error *error);
/* All the user's jobs and links, overwriting the space that they took. */
int store_delete_user(struct store *store, int64_t uid, struct error *error);

struct store_gauges {
    int64_t bytes; /* in use */
    int64_t running_steps;
    int64_t due_merges;
    int64_t due_deliveries;
};

int store_read_gauges(struct store *store, struct store_gauges *gauges, struct error *error);
