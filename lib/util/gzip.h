/* gzip between memory buffers. Each call appends to `out`. */
#pragma once

#include <stdbool.h>

#include "lib/util/buffer.h"
#include "lib/util/error.h"

bool gzip_detect(const void *data, size_t length);
void gzip_compress(const void *data, size_t length, struct buffer *out);
/* For what is not kept long: about twice as fast, and a fifth larger. */
void gzip_compress_quickly(const void *data, size_t length, struct buffer *out);
/* Reads every member. Fails with errno EFBIG as soon as the result passes `limit` bytes. */
int gzip_inflate(const void *data, size_t length, size_t limit, struct buffer *out,
                 struct error *error);
