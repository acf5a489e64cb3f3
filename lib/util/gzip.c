#include "lib/util/gzip.h"

#include <errno.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "lib/util/alloc.h"

enum {
    GZIP_WINDOW = MAX_WBITS + 16, /* zlib's way to ask for the gzip wrapper */
    MEMORY_LEVEL = 8,
    COMPRESSION_LEVEL = 4,
    CHUNK_BYTES = 64 * 1024,
};

bool gzip_detect(const void *data, size_t length)
{
    return length >= 2 && memcmp(data, "\x1f\x8b", 2) == 0;
}

static int run_chunk(z_stream *stream, int (*code)(z_stream *, int), int flush, struct buffer *out)
{
    stream->next_out = (Bytef *)buffer_reserve(out, CHUNK_BYTES);
    stream->avail_out = CHUNK_BYTES;
    int status = code(stream, flush);
    buffer_set_length(out, out->length + CHUNK_BYTES - stream->avail_out);
    return status;
}

void gzip_compress(const void *data, size_t length, struct buffer *out)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)length};

    if (deflateInit2(&stream, COMPRESSION_LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        allocated(NULL);
    while (run_chunk(&stream, deflate, Z_FINISH, out) == Z_OK)
        ;
    deflateEnd(&stream);
}

int gzip_inflate(const void *data, size_t length, size_t limit, struct buffer *out,
                 struct error *error)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)length};
    size_t start = out->length;
    int status;

    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        allocated(NULL);
    do {
        status = run_chunk(&stream, inflate, Z_NO_FLUSH, out);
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
