/* Allocation that cannot fail: running out of memory aborts. Every input that decides a size is
 * bounded before it gets here. The SPANK plugin must not abort, and so does not use these. */
#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *memory, size_t count, size_t size);
void *xmemdup(const void *bytes, size_t size);
/* NULL gives NULL. */
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t length);
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Passes on another allocator's result, or aborts if it is NULL. */
void *allocated(void *memory);
