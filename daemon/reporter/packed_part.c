#include "daemon/reporter/packed_part.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/wire/part_frame.h"

/* In spool files and in messages to peers, the kinds are numbered from 1. */
enum {
    STORED_KIND_OFFSET = 1
};

/* gzip ends with the inflated size. It only sizes batches: inflating has a limit of its own. */
static size_t inflated_size(const char *gzip, size_t length)
{
    uint32_t little = 0;

    if (length >= sizeof little)
        memcpy(&little, gzip + length - sizeof little, sizeof little);
    return le32toh(little);
}

struct packed_part *packed_part_create(enum part_kind kind, uint32_t round, const void *body,
                                       size_t length)
{
    struct packed_part *part = xcalloc(1, sizeof *part);

    part->kind = kind;
    part->round = round;
    part->length = length;
    part->json_bytes = inflated_size(body, length);
    part->body = memcpy(xcalloc(length + 1, 1), body, length);
    return part;
}

void packed_part_destroy(struct packed_part *part)
{
    if (part)
        free(part->body);
    free(part);
}

void packed_part_destroy_list(struct packed_part *parts)
{
    for (struct packed_part *part = parts, *next; part; part = next) {
        next = part->next;
        packed_part_destroy(part);
    }
}

void packed_part_encode(struct buffer *out, const struct packed_part *part)
{
    encode_number(out, part->kind + STORED_KIND_OFFSET);
    encode_number(out, part->round);
    encode_bytes(out, part->body, part->length);
}

struct packed_part *packed_part_decode(struct codec_input *in)
{
    uint32_t kind = decode_number(in) - STORED_KIND_OFFSET;
    uint32_t round = decode_number(in);
    size_t length;
    const void *body = decode_bytes(in, &length);

    in->failed |= kind > PART_FINAL || length > PART_FRAME_MAX_BODY_BYTES;
    return in->failed ? NULL : packed_part_create(kind, round, body, length);
}
