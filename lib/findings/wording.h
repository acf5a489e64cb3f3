/* Pieces of the findings' sentences. */
#pragma once

#include <stdbool.h>

#include "lib/util/buffer.h"

/* What goes before a figure that comes from a row marked as a lower bound. */
static inline const char *at_least_if(bool lower_bound)
{
    return lower_bound ? "at least " : "";
}

/* The last components of a long path, which are enough for a sentence. */
const char *path_tail(const char *path);
/* Makes a sentence of a message that may start with "at least". */
void capitalise(struct buffer *message);
