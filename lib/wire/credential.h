/* MUNGE credentials that authenticate one request. Each is made afresh, can be decoded only by its
 * receiver's uid, and is bound to the method, the path with its query, and the body. So one that is
 * intercepted is of no use for another request, and munged refuses to decode it twice. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "lib/config/config.h"

enum {
    CREDENTIAL_DIGEST_BYTES = 32,
    CREDENTIAL_MAX_BYTES = 1024,
};

/* What a credential is for. Other protocols than HTTP choose a method word of their own. */
struct credential_subject {
    const char *method;
    const char *path; /* below the site's URL, with the query */
    const void *body;
    size_t body_length;
};

/* Who sent a credential. It proves nothing until credential_covers agrees. */
struct credential_claim {
    uid_t uid;
    gid_t gid;
    unsigned char digest[CREDENTIAL_DIGEST_BYTES];
};

/* A context for the site's munged, for munge_ctx_destroy. */
struct munge_ctx *credential_munge_context(const struct site_config *site);

/* Returns one line of text, to be freed. `receiver` is a user's name. Slurm would obey a credential
 * of root's, so none is made: root signs as the site's server_user. */
char *credential_create(const struct site_config *site, const char *receiver,
                        const struct credential_subject *subject, struct error *error);

/* Needs no body, so a bad request can be refused before its body is read. Fails with errno EACCES
 * for a bad credential, and EAGAIN when munged cannot be asked. */
int credential_open(const struct site_config *site, const char *credential,
                    struct credential_claim *claim, struct error *error);
bool credential_covers(const struct credential_claim *claim,
                       const struct credential_subject *subject);
