/* A hello as a MUNGE credential, which munged encrypts and opens only for the reporters' user, and
 * only once. Both calls block. */
#pragma once

#include "daemon/reporter/gather/peer_message.h"
#include "lib/config/config.h"

/* To be freed. */
char *peer_credential_create(const struct site_config *site, const struct peer_hello *hello,
                             struct error *error);
int peer_credential_open(const struct site_config *site, const char *credential,
                         struct peer_hello *hello, struct error *error);
