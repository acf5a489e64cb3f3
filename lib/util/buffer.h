/* Growable bytes. `{0}` is an empty buffer; after any append, `data` is NUL-terminated. */
#pragma once

#include <stddef.h>

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, const void *data, size_t length);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Returns room for `length` more bytes; buffer_set_length then says how much is in use. */
char *buffer_reserve(struct buffer *buffer, size_t length);
void buffer_set_length(struct buffer *buffer, size_t length);
/* Hands the bytes, never NULL, to the caller to free, and empties the buffer. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
