/* Questions across all users' jobs. docs/reference/api.md gives the shapes of the answers. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/util/json.h"
#include "server/store/store.h"

struct window {
    int64_t since_us, until_us;
    int64_t limit; /* rows in an answer */
};

/* Which jobs loaded the mount or else the node, and its latency against the week before. */
struct json_object *store_site_load(struct store *store, const char *mount, const char *node,
                                    const struct window *window, struct error *error);
/* Mounts by the time spent in them. */
struct json_object *store_site_mounts(struct store *store, const struct window *window,
                                      struct error *error);
/* Nodes that straggled or retransmitted, the most frequent first. */
struct json_object *store_site_nodes(struct store *store, const struct window *window,
                                     struct error *error);

/* Sums into `use` what the latest jobs before `job` did on the mount, as far as latency needs.
 * Returns how many jobs that was, or -1. */
int store_mount_history(struct store *store, const char *mount, int64_t job, struct file_use *use,
                        struct error *error);
