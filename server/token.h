/* The token in a link: the link's ID, and a signature of all that it grants. The key has a file of
 * its own, so neither the database nor a backup is enough to make one. */
#pragma once

#include "server/store/links.h"

enum {
    TOKEN_KEY_CHARACTERS = 64,
    TOKEN_BYTES = 64,
};

struct token_key {
    char text[TOKEN_KEY_CHARACTERS + 1];
};

/* From DATABASE.key, which is made if it is missing. */
int token_key_load(struct token_key *key, const char *database, struct error *error);

void token_sign(const struct token_key *key, const struct browser_link *link,
                char token[TOKEN_BYTES]);
/* Returns 1 with the link if the token is genuine and in force; else 0, or -1. */
int token_verify(const struct token_key *key, struct store *store, const char *token,
                 struct browser_link *link, struct error *error);
