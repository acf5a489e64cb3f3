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

struct gzip_member {
    const char *data; /* within the input */
    size_t length;
    size_t inflated_offset, inflated_length;
};

struct gzip_members {
    struct gzip_member *each; /* for the caller to free, after a failure too */
    size_t count;
};

/* gzip_inflate that also notes the members, so that one can be kept without compressing it again.
 * It may note only the first few, or none. */
int gzip_inflate_members(const void *data, size_t length, size_t limit, struct buffer *out,
                         struct gzip_members *members, struct error *error);
/* The member that begins at that offset of `out`, or NULL. */
const struct gzip_member *gzip_member_at(const struct gzip_members *members, size_t offset);
