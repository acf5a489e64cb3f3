/* A part on its way to the server, as gzipped JSON, which the reporter never parses. */
#pragma once

#include "daemon/reporter/codec.h"
#include "lib/wire/part_kind.h"

enum {
    NODE_NAME_BYTES = 64
};

/* Whose parts they are. */
struct part_source {
    struct run_key key;
    char node[NODE_NAME_BYTES];
    uint32_t node_count; /* of the step */
};

struct packed_part {
    struct packed_part *prev, *next;
    enum part_kind kind;
    uint32_t round;
    size_t length;     /* of the gzipped JSON */
    size_t json_bytes; /* once inflated */
    char *body;        /* NULL when it is in the spool instead */
    uint32_t rank;     /* of the group's member that sent it; 0 for this node's own */
    bool in_flight;
    int64_t arrived_us;
};

struct packed_part *packed_part_create(enum part_kind kind, uint32_t round, const void *body,
                                       size_t length);
void packed_part_destroy(struct packed_part *part);
void packed_part_destroy_list(struct packed_part *parts);

/* The part must have its body. */
void packed_part_encode(struct buffer *out, const struct packed_part *part);
/* NULL when the input fails. */
struct packed_part *packed_part_decode(struct codec_input *in);
