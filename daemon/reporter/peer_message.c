#include "daemon/reporter/peer_message.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>
#include <utlist.h>

#include "lib/util/alloc.h"

#define HELLO_MAGIC "dcprof peer"

enum {
    SEAL_BYTES = SHA256_DIGEST_LENGTH
};

void peer_hello_encode(struct buffer *out, const struct peer_hello *hello)
{
    encode_text(out, HELLO_MAGIC);
    encode_number(out, PEER_PROTOCOL_VERSION);
    encode_run_key(out, &hello->key);
    encode_text(out, hello->node);
    encode_text(out, hello->leader);
    encode_bytes(out, hello->secret, sizeof hello->secret);
}

bool peer_hello_decode(const void *data, size_t length, struct peer_hello *hello)
{
    struct decoder in = {data, length, false};
    char magic[sizeof HELLO_MAGIC];

    decode_text(&in, magic, sizeof magic);
    uint32_t version = decode_number(&in);
    decode_run_key(&in, &hello->key);
    decode_text(&in, hello->node, sizeof hello->node);
    decode_text(&in, hello->leader, sizeof hello->leader);
    decode_exactly(&in, hello->secret, sizeof hello->secret);
    return decode_finish(&in) && strcmp(magic, HELLO_MAGIC) == 0 &&
           version == PEER_PROTOCOL_VERSION;
}

static void compute_seal(const struct peer_session *session, const void *data, size_t length,
                         unsigned char seal[SEAL_BYTES])
{
    allocated(
        HMAC(EVP_sha256(), session->secret, sizeof session->secret, data, length, seal, NULL));
}

void peer_message_seal(struct peer_session *session, enum peer_channel channel,
                       const struct peer_message *message, struct buffer *out)
{
    unsigned char seal[SEAL_BYTES];
    size_t start = out->length;

    encode_number(out, channel);
    encode_number(out, session->counts[channel]++);
    encode_number(out, message->type);
    encode_number(out, message->number);
    encode_number(out, message->size);
    encode_bytes(out, message->data, message->length);
    compute_seal(session, out->data + start, out->length - start, seal);
    buffer_append(out, seal, sizeof seal);
}

bool peer_message_open(struct peer_session *session, enum peer_channel channel, const void *data,
                       size_t length, struct peer_message *message)
{
    unsigned char seal[SEAL_BYTES];

    if (length < sizeof seal)
        return false;
    struct decoder in = {data, length - sizeof seal, false};
    compute_seal(session, in.next, in.left, seal);
    if (CRYPTO_memcmp(seal, in.next + in.left, sizeof seal) != 0 || decode_number(&in) != channel ||
        decode_number(&in) != session->counts[channel])
        return false;
    session->counts[channel]++;
    message->type = decode_number(&in);
    message->number = decode_number(&in);
    message->size = decode_number(&in);
    message->data = decode_bytes(&in, &message->length);
    return decode_finish(&in);
}

struct part *peer_message_parts(const struct peer_message *message)
{
    struct decoder in = {message->data, message->length, message->type != PEER_PARTS};
    struct part *parts = NULL, *part;

    while (in.left > 0 && (part = part_decode(&in)))
        DL_APPEND(parts, part);
    if (decode_finish(&in))
        return parts;
    part_destroy_list(parts);
    return NULL;
}
