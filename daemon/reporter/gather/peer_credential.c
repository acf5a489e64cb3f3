#include "daemon/reporter/gather/peer_credential.h"

#include <munge.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/wire/credential.h"

char *peer_credential_create(const struct site_config *site, const struct peer_hello *hello,
                             struct error *error)
{
    munge_ctx_t context = credential_munge_context(site);
    struct buffer payload = {0};
    char *credential = NULL;

    peer_hello_encode(&payload, hello);
    munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, geteuid());
    /* The payload holds a key, and a site's default cipher may be none. */
    munge_ctx_set(context, MUNGE_OPT_CIPHER_TYPE, MUNGE_CIPHER_AES128);
    munge_err_t status = munge_encode(&credential, context, payload.data, (int)payload.length);
    if (status != EMUNGE_SUCCESS)
        error_set(error, "MUNGE: %s", munge_ctx_strerror(context) ?: munge_strerror(status));
    buffer_free(&payload);
    munge_ctx_destroy(context);
    return credential;
}

int peer_credential_open(const struct site_config *site, const char *credential,
                         struct peer_hello *hello, struct error *error)
{
    munge_ctx_t context = credential_munge_context(site);
    void *payload = NULL;
    int length = 0, result = 0;
    uid_t sender;
    munge_err_t status = munge_decode(credential, context, &payload, &length, &sender, NULL);

    if (status != EMUNGE_SUCCESS)
        result = error_set(error, "MUNGE: %s", munge_strerror(status));
    else if (sender != geteuid())
        result = error_set(error, "its credential is of uid %u, not the reporters' user", sender);
    else if (!peer_hello_decode(payload, (size_t)length, hello))
        result = error_set(error, "it speaks another version of the protocol");
    free(payload);
    munge_ctx_destroy(context);
    return result;
}
