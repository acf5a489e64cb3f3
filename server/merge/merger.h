/* Keeps merged profiles up to date. An upload never merges: that happens when somebody reads, or in
 * the background. A merge runs in its caller's thread and holds no lock that others need, unless
 * they want the same profile. */
#pragma once

#include "lib/util/json.h"
#include "server/server.h"
#include "server/store/merged.h"

struct merger *merger_create(void);
void merger_destroy(struct merger *merger);

enum freshness {
    FRESH,
    FRESH_AND_SAVED,     /* otherwise a full disk does not keep a profile from its reader */
    FRESH_UNLESS_COSTLY, /* a large running job's last merge may do */
};

/* Fills `packed` with the gzipped JSON of a step's or job's profile. */
int merger_fetch(struct server *server, struct subject subject, enum freshness freshness,
                 struct buffer *packed, struct error *error);
/* The same, decoded. */
struct profile *merger_profile(struct server *server, struct subject subject,
                               enum freshness freshness, struct error *error);

/* Brings the running jobs among a list's rows up to date, and leaves what would take long to the
 * background. Returns whether the list is worth reading again. */
bool merger_refresh_list(struct server *server, struct json_object *rows);
