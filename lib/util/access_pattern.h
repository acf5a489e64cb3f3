/* How one process moves through one file. BPF programs and importers share these rules, so this
 * header includes nothing. Each struct starts as zeros. */
#pragma once

/* Darshan's classes. Its count of sequential accesses includes the consecutive ones. */
enum access_kind {
    ACCESS_CONSECUTIVE, /* starts where the last one ended */
    ACCESS_FORWARD,     /* starts later: sequential, but not consecutive */
    ACCESS_RANDOM,
    ACCESS_KINDS,
};

enum {
    ACCESS_BLOCK_BYTES = 4096
};

/* `*end` is where the last access in the same direction ended, so keep one for reads and one for
 * writes; an open sets both to 0. Call it only for a call that moved bytes. */
static inline enum access_kind access_classify(long long *end, long long offset, long long bytes)
{
    long long expected = *end;

    *end = offset + bytes;
    if (offset == expected)
        return ACCESS_CONSECUTIVE;
    return offset > expected ? ACCESS_FORWARD : ACCESS_RANDOM;
}

static inline int access_misaligned(long long offset)
{
    return (offset & (ACCESS_BLOCK_BYTES - 1)) != 0;
}

/* What a process has read of a file. It lasts across opens. */
struct read_span {
    long long low, high; /* it has read nothing outside these offsets */
    long long fresh;     /* bytes not counted as read again */
};

/* The bytes of this read that count as read before: what takes the total past the span's length.
 * That is exact for a range read without holes, and otherwise errs low, never high. */
static inline __attribute__((always_inline)) long long
access_reread(struct read_span *span, long long offset, long long bytes)
{
    if (span->fresh == 0 || offset < span->low)
        span->low = offset;
    if (offset + bytes > span->high)
        span->high = offset + bytes;

    long long room = span->high - span->low - span->fresh;
    long long fresh = bytes < room ? bytes : room;
    span->fresh += fresh;
    return bytes - fresh;
}
