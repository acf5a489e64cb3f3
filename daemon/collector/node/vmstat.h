/* vmstat's columns and the node's pressure, from the files and with the sums that procps uses. */
#pragma once

#include "daemon/collector/kernel_files.h"
#include "lib/profile/tables/node.h"

/* Counters are since boot, and `elapsed` is left null. */
void vmstat_read(struct kernel_files *files, struct node_wide *reading);
/* Adds to `sum` what the counters gained since `last`, and gives it the newest levels. `last` then
 * holds `reading`'s counters. */
void vmstat_advance(struct node_wide *sum, struct node_wide *last, const struct node_wide *reading);

/* Reads pressure stall information, from the files named by `prefix`, then cpu, memory or io, then
 * `suffix`. */
void pressure_read(struct kernel_files *files, const char *prefix, const char *suffix,
                   struct pressure *pressure);
