#include "daemon/reporter/codec.h"

#include <endian.h>
#include <string.h>

void encode_number(struct buffer *out, uint32_t value)
{
    uint32_t big = htobe32(value);

    buffer_append(out, &big, sizeof big);
}

void encode_bytes(struct buffer *out, const void *data, size_t length)
{
    encode_number(out, (uint32_t)length);
    if (length > 0)
        buffer_append(out, data, length);
}

void encode_text(struct buffer *out, const char *text)
{
    encode_bytes(out, text, strlen(text));
}

void encode_run_key(struct buffer *out, const struct run_key *key)
{
    encode_text(out, key->cluster);
    encode_number(out, key->uid);
    encode_number(out, key->job_id);
    encode_text(out, key->step);
    encode_text(out, key->run);
}

static const void *take(struct codec_input *in, size_t length)
{
    const void *data = in->next;

    in->failed |= length > in->left;
    if (in->failed)
        return NULL;
    in->next += length;
    in->left -= length;
    return data;
}

uint32_t decode_number(struct codec_input *in)
{
    uint32_t big = 0;
    const void *data = take(in, sizeof big);

    if (data)
        memcpy(&big, data, sizeof big);
    return be32toh(big);
}

const void *decode_bytes(struct codec_input *in, size_t *length)
{
    *length = decode_number(in);
    const void *data = take(in, *length);

    if (data)
        return data;
    *length = 0;
    return "";
}

void decode_exactly(struct codec_input *in, void *out, size_t size)
{
    size_t length;
    const void *data = decode_bytes(in, &length);

    in->failed |= length != size;
    if (in->failed)
        memset(out, 0, size);
    else
        memcpy(out, data, size);
}

void decode_text(struct codec_input *in, char *text, size_t size)
{
    size_t length;
    const void *data = decode_bytes(in, &length);

    memset(text, 0, size);
    in->failed |= length >= size || memchr(data, '\0', length);
    if (!in->failed)
        memcpy(text, data, length);
}

void decode_run_key(struct codec_input *in, struct run_key *key)
{
    decode_text(in, key->cluster, sizeof key->cluster);
    key->uid = decode_number(in);
    key->job_id = decode_number(in);
    decode_text(in, key->step, sizeof key->step);
    decode_text(in, key->run, sizeof key->run);
}

bool decode_finish(const struct codec_input *in)
{
    return !in->failed && in->left == 0;
}
