#include "lib/import/capture/stream.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/util/alloc.h"

static int32_t first_reaching(const struct byte_range *ranges, int32_t count, int64_t place)
{
    int32_t low = 0;

    while (low < count) {
        int32_t middle = low + (count - low) / 2;

        if (ranges[middle].end < place)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* The oldest holes are the least likely to be filled: the capture dropped those packets. */
static int32_t forget_oldest_holes(struct tcp_stream *stream, struct byte_range *ranges,
                                   int32_t count)
{
    int32_t joined = count / 2;

    stream->forgot_holes = true;
    ranges[joined].start = ranges[0].start;
    memmove(ranges, ranges + joined, (size_t)(count - joined) * sizeof *ranges);
    return count - joined;
}

/* Returns how many of its bytes were there already. Rare, and inlined it would slow each packet. */
__attribute__((noinline)) static int64_t insert(struct tcp_stream *stream, struct byte_range added)
{
    int32_t count = stream->earlier_count;
    struct byte_range *ranges =
        xreallocarray(stream->earlier, roundup((size_t)count + 2, 8), sizeof *ranges);
    struct byte_range joined = added;
    int64_t known_bytes = 0;

    ranges[count++] = stream->last;
    int32_t first = first_reaching(ranges, count, added.start), end = first;
    for (; end < count && ranges[end].start <= added.end; end++) {
        known_bytes += MIN(ranges[end].end, added.end) - MAX(ranges[end].start, added.start);
        joined.start = MIN(joined.start, ranges[end].start);
        joined.end = MAX(joined.end, ranges[end].end);
    }
    memmove(ranges + first + 1, ranges + end, (size_t)(count - end) * sizeof *ranges);
    ranges[first] = joined;
    count += 1 - (end - first);

    if (count > STREAM_MAX_RANGES)
        count = forget_oldest_holes(stream, ranges, count);
    stream->last = ranges[count - 1];
    stream->earlier = ranges;
    stream->earlier_count = count - 1;
    return known_bytes;
}

int64_t stream_add(struct tcp_stream *stream, uint32_t sequence, uint32_t bytes)
{
    int64_t fresh = bytes;

    if (stream->unique_bytes == 0)
        stream->last = (struct byte_range){sequence, sequence};

    int64_t start = stream->last.end + (int32_t)(sequence - (uint32_t)stream->last.end);
    if (start >= stream->last.start && start <= stream->last.end) {
        fresh = MAX(start + bytes - stream->last.end, 0);
        stream->last.end += fresh;
    } else {
        fresh -= insert(stream, (struct byte_range){start, start + bytes});
    }
    stream->unique_bytes += fresh;
    stream->repeated_segments += fresh < bytes;
    return fresh;
}

int64_t stream_missing_bytes(const struct tcp_stream *stream)
{
    int64_t start = stream->earlier_count ? stream->earlier->start : stream->last.start;

    return stream->last.end - start - stream->unique_bytes;
}

void stream_free(struct tcp_stream *stream)
{
    free(stream->earlier);
}
