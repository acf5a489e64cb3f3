/* Bytes as lower-case hexadecimal. */
#pragma once

#include <stddef.h>
#include <stdio.h>

/* `text` needs room for 2 * count + 1. */
static inline void hex_encode(const unsigned char *bytes, size_t count, char *text)
{
    for (size_t i = 0; i < count; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}
