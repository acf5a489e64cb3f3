/* gzip between memory buffers. Both calls append to `out`. */
#pragma once

#include <stdbool.h>

#include "lib/util/buffer.h"
#include "lib/util/error.h"

bool gzip_detect(const void *data, size_t length);
void gzip_compress(const void *data, size_t length, struct buffer *out);
/* Reads every member. Fails with errno EFBIG as soon as the result passes `limit` bytes. */
int gzip_inflate(const void *data, size_t length, size_t limit, struct buffer *out,
                 struct error *error);
