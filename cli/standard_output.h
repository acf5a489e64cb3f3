/* Standard output that remembers why a write to it failed. stdio keeps only the fact, and by the
 * time a command ends, errno is that of some later call. */
#pragma once

#include "lib/util/error.h"

/* Replaces `stdout`, which then has no fileno: use STDOUT_FILENO. */
void standard_output_open(void);
/* Flushes it, and fails if any write has. */
int standard_output_finish(struct error *error);
