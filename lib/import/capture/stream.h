/* Which bytes of one direction of a connection have been seen, however they were ordered, split or
 * repeated. `{0}` has seen none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    STREAM_MAX_RANGES = 4096
};

/* Sequence numbers without their wrapping. */
struct byte_range {
    int64_t start, end;
};

struct tcp_stream {
    struct byte_range last;     /* the highest; nearly every segment just extends it */
    struct byte_range *earlier; /* ascending, with holes between */
    int32_t earlier_count;
    bool forgot_holes; /* there were too many: bytes that fill an old one count as repeats */
    int64_t unique_bytes;
    int64_t repeated_segments;
};

/* Returns how many of the bytes are new. */
int64_t stream_add(struct tcp_stream *stream, uint32_t sequence, uint32_t bytes);
/* Bytes that must have been sent, since later ones were, but were not captured. */
int64_t stream_missing_bytes(const struct tcp_stream *stream);
void stream_free(struct tcp_stream *stream);
