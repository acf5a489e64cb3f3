#include "lib/util/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *allocated(void *memory)
{
    if (!memory) {
        fputs("dcprof: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    return allocated(reallocarray(memory, count ? count : 1, size));
}

void *xmemdup(const void *bytes, size_t size)
{
    return memcpy(allocated(malloc(size ? size : 1)), bytes, size);
}

char *xstrdup(const char *text)
{
    return text ? allocated(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t length)
{
    return allocated(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
    char *text;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(length < 0 ? NULL : text);
}
