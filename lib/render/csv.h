/* One table of a profile as CSV (RFC 4180), with its columns named as in field.h. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/buffer.h"

/* Adds the names that render_csv takes: each table's, and job, quality and totals. */
void csv_list_tables(struct words *names);
void render_csv(const struct profile *profile, const char *name, struct buffer *out);
