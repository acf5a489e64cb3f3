/* The server's database. Only this folder knows that it is SQLite; each of its other headers is one
 * subject. Any thread may call anything, and each call is one transaction.
 *
 * A *job* here is one attempt at a Slurm job, and a *step* one run of a step. Each has a `key`,
 * which is never used again. Profiles and parts go in and out *packed*: as gzipped JSON. */
#pragma once

#include "lib/util/error.h"

/* Creates or upgrades the database. A newer one, or another program's, is refused untouched. */
struct store *store_open(const char *path, struct error *error);
/* Accepts NULL. */
void store_close(struct store *store);
