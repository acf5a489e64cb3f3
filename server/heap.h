/* The server's malloc is jemalloc. A large step's rows live long among its uploads' short-lived
 * ones, and on the heap that this leaves, glibc's takes a third of the CPU. */
#pragma once

#include <stdbool.h>

void heap_init(void);
/* Gives this thread a cache of free memory, or takes it away. It makes busy allocation much
 * quicker, but is too large for every connection to have. Returns whether there was one. */
bool heap_set_cache(bool wanted);
