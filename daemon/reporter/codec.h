/* The encoding of what leaves this process, for the spool or for a peer: big-endian numbers, and
 * bytes after their length. It does not depend on any struct's layout. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/buffer.h"
#include "lib/wire/step_message.h"

/* After a read that fails, `failed` stays set and reads give zeroes: check once, at the end. */
struct codec_input {
    const unsigned char *next;
    size_t left;
    bool failed;
};

void encode_number(struct buffer *out, uint32_t value);
void encode_bytes(struct buffer *out, const void *data, size_t length);
void encode_text(struct buffer *out, const char *text);
void encode_run_key(struct buffer *out, const struct run_key *key);

uint32_t decode_number(struct codec_input *in);
/* Points into the input. */
const void *decode_bytes(struct codec_input *in, size_t *length);
void decode_exactly(struct codec_input *in, void *out, size_t size);
void decode_text(struct codec_input *in, char *text, size_t size);
void decode_run_key(struct codec_input *in, struct run_key *key);
/* Everything was valid, and nothing is left over. */
bool decode_finish(const struct codec_input *in);
