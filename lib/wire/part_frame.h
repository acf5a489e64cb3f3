/* What the collector hands the reporter over their stream socket: a header, `node_list_bytes` of
 * node list, then `body_bytes` of gzipped JSON, which is one part. Nothing goes the other way, and
 * the collector exits when the stream is closed. */
#pragma once

#include <stdint.h>

#include "lib/wire/part_kind.h"
#include "lib/wire/step_message.h"

enum {
    PART_FRAME_VERSION = 1,
    PART_FRAME_MAX_BODY_BYTES = 4 << 20,
};

enum part_frame_type {
    /* A step began. The body is a part of kind "lost", for the reporter to hold back and deliver
     * only if the collector dies before the final part. The only type with a node list. */
    FRAME_BEGIN = 1,
    FRAME_PULSE,
    FRAME_CHECKPOINT,
    FRAME_FINAL,
    /* In place of FRAME_FINAL, after a last checkpoint: the step broke off. The body is a part of
     * kind "lost" that says why, and replaces the one held back. */
    FRAME_LOST,
};

static inline enum part_frame_type part_frame_type_of(enum part_kind kind)
{
    static const enum part_frame_type types[] = {[PART_LOST] = FRAME_LOST,
                                                 [PART_PULSE] = FRAME_PULSE,
                                                 [PART_CHECKPOINT] = FRAME_CHECKPOINT,
                                                 [PART_FINAL] = FRAME_FINAL};

    return types[kind];
}

/* The kind of the part in a frame of this type. */
static inline enum part_kind part_frame_kind(enum part_frame_type type)
{
    enum part_kind kind = PART_FINAL;

    while (kind > PART_LOST && part_frame_type_of(kind) != type)
        kind--;
    return kind;
}

struct part_frame {
    uint32_t version;
    uint32_t type;
    struct run_key key;
    char node[64];
    uint32_t node_count;
    uint32_t round; /* rises with each part of this node and run, whatever its kind */
    uint32_t node_list_bytes;
    uint32_t body_bytes;
};
