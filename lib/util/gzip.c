/* libdeflate is about three times as fast as zlib, but must know the size beforehand and cannot say
 * what is wrong with its input. So zlib reads whatever libdeflate does not. */
#include "lib/util/gzip.h"

#include <endian.h>
#include <errno.h>
#include <libdeflate.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "lib/util/alloc.h"

enum {
    GZIP_WINDOW = MAX_WBITS + 16, /* zlib's way to ask for the gzip wrapper */
    USUAL_LEVEL = 4,
    QUICK_LEVEL = 1,
    MAX_RATIO = 1032, /* that deflate can reach */
    CHUNK_BYTES = 64 * 1024,
};

bool gzip_detect(const void *data, size_t length)
{
    return length >= 2 && memcmp(data, "\x1f\x8b", 2) == 0;
}

static void compress_at(int level, const void *data, size_t length, struct buffer *out)
{
    struct libdeflate_compressor *compressor = allocated(libdeflate_alloc_compressor(level));
    size_t room = libdeflate_gzip_compress_bound(compressor, length);
    char *packed = xreallocarray(NULL, room, 1); /* so that `out` does not keep the spare room */

    buffer_append(out, packed, libdeflate_gzip_compress(compressor, data, length, packed, room));
    free(packed);
    libdeflate_free_compressor(compressor);
}

void gzip_compress(const void *data, size_t length, struct buffer *out)
{
    compress_at(USUAL_LEVEL, data, length, out);
}

void gzip_compress_quickly(const void *data, size_t length, struct buffer *out)
{
    compress_at(QUICK_LEVEL, data, length, out);
}

/* The usual case: one sound member, whose trailer gives its size. */
static bool inflate_at_once(const char *data, size_t length, size_t limit, struct buffer *out)
{
    uint32_t stated;
    size_t used;

    if (length < sizeof stated)
        return false;
    memcpy(&stated, data + length - sizeof stated, sizeof stated);

    size_t size = le32toh(stated);
    if (size > limit || size / MAX_RATIO > length)
        return false;

    struct libdeflate_decompressor *decompressor = allocated(libdeflate_alloc_decompressor());
    bool whole =
        libdeflate_gzip_decompress_ex(decompressor, data, length, buffer_reserve(out, size), size,
                                      &used, NULL) == LIBDEFLATE_SUCCESS &&
        used == length;
    libdeflate_free_decompressor(decompressor);
    buffer_set_length(out, out->length + (whole ? size : 0));
    return whole;
}

static int inflate_chunk(z_stream *stream, struct buffer *out)
{
    stream->next_out = (Bytef *)buffer_reserve(out, CHUNK_BYTES);
    stream->avail_out = CHUNK_BYTES;
    int status = inflate(stream, Z_NO_FLUSH);
    buffer_set_length(out, out->length + CHUNK_BYTES - stream->avail_out);
    return status;
}

static int inflate_by_chunks(const void *data, size_t length, size_t limit, struct buffer *out,
                             struct error *error)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)length};
    size_t start = out->length;
    int status;

    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        allocated(NULL);
    do {
        status = inflate_chunk(&stream, out);
        if (status == Z_STREAM_END && stream.avail_in)
            status = inflateReset(&stream);
    } while (status == Z_OK && out->length - start <= limit);
    inflateEnd(&stream);

    if (out->length - start > limit) {
        errno = EFBIG;
        return error_set(error, "inflates to more than the limit of %zu bytes", limit);
    }
    if (status == Z_STREAM_END)
        return 0;
    errno = EINVAL;
    return error_set(error, "the gzip data is %s", status == Z_BUF_ERROR ? "cut short" : "damaged");
}

int gzip_inflate(const void *data, size_t length, size_t limit, struct buffer *out,
                 struct error *error)
{
    if (inflate_at_once(data, length, limit, out))
        return 0;
    return inflate_by_chunks(data, length, limit, out, error);
}
