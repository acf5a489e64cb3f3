/* The links that are in force. Their tokens are not stored (server/token.h). */
#pragma once

#include "lib/util/json.h"
#include "server/store/store.h"

enum {
    MAX_LINKS_PER_USER = 1000
};

struct browser_link {
    int64_t id;
    int64_t uid; /* who made it */
    int64_t job; /* the key of the one job that it shows; NONE for a login */
    int64_t created_us, expires_us;
};

/* Sets the ID; to NONE if the user has too many. */
int store_add_link(struct store *store, struct browser_link *link, struct error *error);
/* Returns 1 if the link with that ID is in force, and fills in the rest; else 0, or -1. */
int store_find_link(struct store *store, struct browser_link *link, int64_t now_us,
                    struct error *error);
/* Returns an array. */
struct json_object *store_list_links(struct store *store, int64_t uid, int64_t now_us,
                                     struct error *error);

/* Which links to revoke. NONE matches any. */
struct link_selection {
    int64_t id;
    int64_t uid; /* who made the link, or owns its job */
    int64_t job;
    bool logins_only;
};

/* Returns how many there were, or -1. */
int store_revoke_links(struct store *store, const struct link_selection *selection,
                       struct error *error);
