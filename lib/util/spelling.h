/* For "did you mean". Never allocates. */
#pragma once

#include <stddef.h>

/* The edits that turn `typed` into `known`, of which the first 63 bytes count. */
size_t spelling_distance(const char *typed, const char *known);
