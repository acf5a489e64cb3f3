/* vmstat's columns and the node's pressure, from the files and with the sums that procps uses. */
#pragma once

#include "daemon/collector/kernel_files.h"

/* Counters are since boot, and `elapsed` is left null. */
void vmstat_read(struct kernel_files *files, struct node_wide *reading);
/* Adds to `sum` what the counters gained since `last`, and gives it the newest levels. `last` then
 * holds `reading`'s counters. */
void vmstat_advance(struct node_wide *sum, struct node_wide *last, const struct node_wide *reading);
