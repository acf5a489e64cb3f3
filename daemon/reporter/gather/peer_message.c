#include "daemon/reporter/gather/peer_message.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "lib/util/alloc.h"

#define HELLO_MAGIC "dcprof peer"

/* A seal is AES-256-GCM's nonce and tag, and goes before the encrypted bytes. The nonce is random
 * because a hello that is replayed to another node brings its key there too. */
struct seal {
    unsigned char nonce[12], tag[16];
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
    struct codec_input in = {data, length, false};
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

/* Encrypts and sets the tag, or decrypts and checks it. */
static bool run_cipher(const struct peer_session *session, bool encrypts, struct seal *seal,
                       const void *data, size_t length, struct buffer *out)
{
    EVP_CIPHER_CTX *cipher = allocated(EVP_CIPHER_CTX_new());
    unsigned char *result = (unsigned char *)buffer_reserve(out, length);
    int done;
    bool succeeded = EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, session->secret,
                                       seal->nonce, encrypts) &&
                     EVP_CipherUpdate(cipher, result, &done, data, (int)length) &&
                     (encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG,
                                                      sizeof seal->tag, seal->tag)) &&
                     EVP_CipherFinal_ex(cipher, result + length, &done) &&
                     (!encrypts || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG,
                                                       sizeof seal->tag, seal->tag));

    EVP_CIPHER_CTX_free(cipher);
    if (succeeded)
        buffer_set_length(out, out->length + length);
    return succeeded;
}

void peer_message_seal(struct peer_session *session, enum peer_channel channel,
                       const struct peer_message *message, struct buffer *out)
{
    struct buffer plain = {0};
    struct seal seal = {0};
    size_t start = out->length;

    encode_number(&plain, channel);
    encode_number(&plain, session->counts[channel]++);
    encode_number(&plain, message->type);
    encode_number(&plain, message->number);
    encode_number(&plain, message->size);
    encode_bytes(&plain, message->data, message->length);
    arc4random_buf(seal.nonce, sizeof seal.nonce);
    buffer_append(out, &seal, sizeof seal);
    if (!run_cipher(session, true, &seal, plain.data, plain.length, out))
        allocated(NULL);
    memcpy(out->data + start, &seal, sizeof seal);
    buffer_free(&plain);
}

bool peer_message_open(struct peer_session *session, enum peer_channel channel, const void *data,
                       size_t length, struct buffer *plain, struct peer_message *message)
{
    struct seal seal;

    if (length <= sizeof seal)
        return false;
    memcpy(&seal, data, sizeof seal);
    if (!run_cipher(session, false, &seal, (const char *)data + sizeof seal, length - sizeof seal,
                    plain))
        return false;

    struct codec_input in = {(const unsigned char *)plain->data, plain->length, false};
    if (decode_number(&in) != channel || decode_number(&in) != session->counts[channel])
        return false;
    session->counts[channel]++;
    message->type = decode_number(&in);
    message->number = decode_number(&in);
    message->size = decode_number(&in);
    message->data = decode_bytes(&in, &message->length);
    return decode_finish(&in);
}

static struct packed_part *decode_parts(const struct peer_message *message)
{
    struct codec_input in = {message->data, message->length, message->type != PEER_PARTS};
    struct packed_part *parts = NULL, *part;

    while (in.left > 0 && (part = packed_part_decode(&in)))
        DL_APPEND(parts, part);
    if (decode_finish(&in))
        return parts;
    packed_part_destroy_list(parts);
    return NULL;
}

struct packed_part *peer_message_open_parts(struct peer_session *session, const void *data,
                                            size_t length)
{
    struct buffer plain = {0};
    struct peer_message message;
    struct packed_part *parts = NULL;

    if (peer_message_open(session, CHANNEL_MPI, data, length, &plain, &message))
        parts = decode_parts(&message);
    buffer_free(&plain);
    return parts;
}
