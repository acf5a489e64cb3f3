/* libdeflate is about three times as fast as zlib, but needs all the room beforehand and cannot say
 * what is wrong with its input. So zlib reads whatever libdeflate does not. */
#include "lib/util/gzip.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "lib/util/alloc.h"

enum {
    GZIP_WINDOW = MAX_WBITS + 16, /* zlib's way to ask for the gzip wrapper */
    USUAL_LEVEL = 4,
    QUICK_LEVEL = 1,
    LIKELY_RATIO = 32, /* at most */
    MAX_NOTED_MEMBERS = 1 << 15,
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

static void note_member(struct gzip_members *members, struct gzip_member member)
{
    if (member.inflated_length == 0 || members->count == MAX_NOTED_MEMBERS)
        return;
    members->each = xreallocarray(members->each, members->count + 1, sizeof member);
    members->each[members->count++] = member;
}

/* Inflates the valid members that fit in `room`. Returns how much of the input they took. */
static size_t inflate_quickly(const char *data, size_t length, size_t room, struct buffer *out,
                              struct gzip_members *members)
{
    struct libdeflate_decompressor *decompressor = allocated(libdeflate_alloc_decompressor());
    size_t done = 0, used, size;

    buffer_reserve(out, room);
    while (done < length && libdeflate_gzip_decompress_ex(decompressor, data + done, length - done,
                                                          out->data + out->length, room, &used,
                                                          &size) == LIBDEFLATE_SUCCESS) {
        note_member(members, (struct gzip_member){data + done, used, out->length, size});
        out->length += size;
        room -= size;
        done += used;
    }
    buffer_set_length(out, out->length);
    libdeflate_free_decompressor(decompressor);
    return done;
}

static int inflate_chunk(z_stream *stream, struct buffer *out)
{
    stream->next_out = (Bytef *)buffer_reserve(out, CHUNK_BYTES);
    stream->avail_out = CHUNK_BYTES;
    int status = inflate(stream, Z_NO_FLUSH);
    buffer_set_length(out, out->length + CHUNK_BYTES - stream->avail_out);
    return status;
}

/* Stops once `out` is longer than `max_length`. Returns zlib's last status. */
static int inflate_by_chunks(const void *data, size_t length, size_t max_length, struct buffer *out)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)length};
    int status;

    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        allocated(NULL);
    do {
        status = inflate_chunk(&stream, out);
        if (status == Z_STREAM_END && stream.avail_in)
            status = inflateReset(&stream);
    } while (status == Z_OK && out->length <= max_length);
    inflateEnd(&stream);
    return status;
}

int gzip_inflate_members(const void *data, size_t length, size_t limit, struct buffer *out,
                         struct gzip_members *members, struct error *error)
{
    size_t max_length = out->length + MIN(limit, SIZE_MAX - out->length);
    size_t done = inflate_quickly(data, length, MIN(limit, LIKELY_RATIO * length), out, members);

    if (done > 0 && done == length)
        return 0;

    int status = inflate_by_chunks((const char *)data + done, length - done, max_length, out);
    if (out->length > max_length) {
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
    struct gzip_members members = {0};
    int status = gzip_inflate_members(data, length, limit, out, &members, error);

    free(members.each);
    return status;
}

static int compare_offsets(const void *wanted, const void *member)
{
    size_t a = *(const size_t *)wanted, b = ((const struct gzip_member *)member)->inflated_offset;

    return (a > b) - (a < b);
}

const struct gzip_member *gzip_member_at(const struct gzip_members *members, size_t offset)
{
    if (members->count == 0)
        return NULL;
    return bsearch(&offset, members->each, members->count, sizeof *members->each, compare_offsets);
}
