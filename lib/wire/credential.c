#include "lib/wire/credential.h"

#include <errno.h>
#include <munge.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/account.h"
#include "lib/util/alloc.h"

static void digest_subject(const struct credential_subject *subject,
                           unsigned char digest[CREDENTIAL_DIGEST_BYTES])
{
    static const char purpose[] = "dcprof request 1";
    EVP_MD_CTX *context = allocated(EVP_MD_CTX_new());

    /* Each text goes in with its NUL, so that no byte can move from one field to the next. */
    if (!EVP_DigestInit_ex(context, EVP_sha256(), NULL) ||
        !EVP_DigestUpdate(context, purpose, sizeof purpose) ||
        !EVP_DigestUpdate(context, subject->method, strlen(subject->method) + 1) ||
        !EVP_DigestUpdate(context, subject->path, strlen(subject->path) + 1) ||
        !EVP_DigestUpdate(context, subject->body, subject->body_length) ||
        !EVP_DigestFinal_ex(context, digest, NULL))
        allocated(NULL);
    EVP_MD_CTX_free(context);
}

munge_ctx_t credential_munge_context(const struct site_config *site)
{
    munge_ctx_t context = allocated(munge_ctx_create());

    if (site->munge_socket[0])
        munge_ctx_set(context, MUNGE_OPT_SOCKET, site->munge_socket);
    return context;
}

static int munge_failure(munge_ctx_t context, munge_err_t code, struct error *error)
{
    const char *detail = munge_ctx_strerror(context);

    return error_set(error, "MUNGE: %s", detail ? detail : munge_strerror(code));
}

/* The bare system calls change this thread only; libc's would change all of them. */
static int set_thread_ids(uid_t uid, gid_t gid)
{
    if (uid == 0 && syscall(SYS_setresuid, -1, uid, -1) < 0)
        return -1;
    if (syscall(SYS_setresgid, -1, gid, -1) < 0)
        return -1;
    return (int)syscall(SYS_setresuid, -1, uid, -1);
}

static int leave_root(const struct site_config *site, struct error *error)
{
    struct account server;

    if (account_by_name(site->server_user, &server, error) < 0)
        return error_prefix(error, "site.server_user");
    if (server.uid == 0)
        return error_set(error, "site.server_user must not be root");
    if (set_thread_ids(server.uid, server.gid) < 0)
        return error_errno(error, "root cannot act as %s", server.name);
    return 0;
}

static char *encode(const struct site_config *site, uid_t receiver,
                    const struct credential_subject *subject, struct error *error)
{
    unsigned char digest[CREDENTIAL_DIGEST_BYTES];
    munge_ctx_t context = credential_munge_context(site);
    char *credential = NULL;

    digest_subject(subject, digest);
    munge_err_t code = munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, receiver);
    if (code == EMUNGE_SUCCESS)
        code = munge_encode(&credential, context, digest, sizeof digest);
    if (code != EMUNGE_SUCCESS)
        munge_failure(context, code, error);
    munge_ctx_destroy(context);
    return credential;
}

char *credential_create(const struct site_config *site, const char *receiver,
                        const struct credential_subject *subject, struct error *error)
{
    struct account account;

    if (account_by_name(receiver, &account, error) < 0)
        return NULL;
    if (geteuid() != 0)
        return encode(site, account.uid, subject, error);

    gid_t gid = getegid();
    char *credential =
        leave_root(site, error) == 0 ? encode(site, account.uid, subject, error) : NULL;
    set_thread_ids(0, gid);
    return credential;
}

int credential_open(const struct site_config *site, const char *credential,
                    struct credential_claim *claim, struct error *error)
{
    errno = EACCES;
    if (strlen(credential) >= CREDENTIAL_MAX_BYTES)
        return error_set(error, "the credential is too long");

    munge_ctx_t context = credential_munge_context(site);
    void *payload = NULL;
    int length = 0, status = 0;
    munge_err_t code =
        munge_decode(credential, context, &payload, &length, &claim->uid, &claim->gid);

    if (code != EMUNGE_SUCCESS)
        status = munge_failure(context, code, error);
    else if (length != sizeof claim->digest)
        status = error_set(error, "the credential was not made by dcprof");
    else
        memcpy(claim->digest, payload, sizeof claim->digest);
    free(payload);
    munge_ctx_destroy(context);
    errno = code == EMUNGE_SOCKET || code == EMUNGE_TIMEOUT ? EAGAIN : EACCES;
    return status;
}

bool credential_covers(const struct credential_claim *claim,
                       const struct credential_subject *subject)
{
    unsigned char digest[CREDENTIAL_DIGEST_BYTES];

    digest_subject(subject, digest);
    return CRYPTO_memcmp(digest, claim->digest, sizeof digest) == 0;
}
