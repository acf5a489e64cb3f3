/* A part on its way to the server. The reporter never looks inside its JSON. */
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

struct part {
    struct part *prev, *next;
    enum part_kind kind;
    uint32_t round;
    size_t length;     /* of the gzipped JSON */
    size_t json_bytes; /* once inflated */
    char *body;        /* NULL when it is in the spool instead */
    uint32_t rank;     /* of the group's member that sent it; 0 for this node's own */
    bool in_flight;
    int64_t arrived_us;
};

struct part *part_create(enum part_kind kind, uint32_t round, const void *body, size_t length);
void part_destroy(struct part *part);
void part_destroy_list(struct part *parts);

/* The part must have its body. */
void part_encode(struct buffer *out, const struct part *part);
/* NULL when the input fails. */
struct part *part_decode(struct decoder *in);
