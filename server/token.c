#include "server/token.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/file.h"
#include "lib/util/hex.h"
#include "lib/util/secret.h"

enum {
    SIGNATURE_BYTES = 20
};

static int create_key(struct token_key *key, const char *path, struct error *error)
{
    unsigned char random[TOKEN_KEY_CHARACTERS / 2];

    if (RAND_bytes(random, sizeof random) != 1)
        return error_set(error, "there is no randomness for %s", path);
    hex_encode(random, sizeof random, key->text);
    return file_write_atomic(path, key->text, TOKEN_KEY_CHARACTERS, 0600, error);
}

static int read_key(struct token_key *key, const char *path, struct error *error)
{
    char *text = secret_read(path, error);

    if (!text)
        return -1;
    snprintf(key->text, sizeof key->text, "%s", text);
    free(text);
    if (strlen(key->text) < TOKEN_KEY_CHARACTERS)
        return error_set(error, "%s is cut short; delete it, which ends every link", path);
    return 0;
}

int token_key_load(struct token_key *key, const char *database, struct error *error)
{
    char *path = xasprintf("%s.key", database);
    int status =
        access(path, F_OK) == 0 ? read_key(key, path, error) : create_key(key, path, error);

    free(path);
    return status;
}

void token_sign(const struct token_key *key, const struct browser_link *link,
                char token[TOKEN_BYTES])
{
    char *grant = xasprintf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64, link->id,
                            link->uid, link->job, link->created_us, link->expires_us);
    unsigned char signature[EVP_MAX_MD_SIZE];

    allocated(HMAC(EVP_sha256(), key->text, TOKEN_KEY_CHARACTERS, (unsigned char *)grant,
                   strlen(grant), signature, NULL));
    hex_encode(signature, SIGNATURE_BYTES,
               token + snprintf(token, TOKEN_BYTES, "%" PRId64 "-", link->id));
    free(grant);
}

int token_verify(const struct token_key *key, struct store *store, const char *token,
                 struct browser_link *link, struct error *error)
{
    char genuine[TOKEN_BYTES];

    link->id = strtoll(token, NULL, 10);
    int found = store_find_link(store, link, clock_wall_us(), error);
    if (found <= 0)
        return found;
    token_sign(key, link, genuine);
    return strlen(token) == strlen(genuine) && CRYPTO_memcmp(token, genuine, strlen(genuine)) == 0;
}
