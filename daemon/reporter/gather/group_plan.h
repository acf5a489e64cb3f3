/* Which nodes form an MPI group with this one. A step's node list comes from its user, so it only
 * chooses among the nodes that the site has named. */
#pragma once

#include "lib/config/config.h"
#include "lib/util/hostlist.h"
#include "lib/wire/relay_message.h"

struct site_node {
    const char *name;
    const char *address;
};

struct site_nodes {
    struct hostlist names, addresses;
    struct site_node *sorted;
};

struct group_plan {
    const struct site_node *nodes[RELAY_MAX_RANKS]; /* the first one leads */
    size_t count;
    size_t own; /* this node's index in `nodes` */
};

/* After a failure there are no nodes. */
int site_nodes_load(struct site_nodes *site, const struct reporter_config *config,
                    struct error *error);
void site_nodes_free(struct site_nodes *site);

/* Cuts the step into groups of consecutive nodes, nearly equal and of at most `group_size`. */
int group_plan_make(struct group_plan *plan, const struct site_nodes *site,
                    const struct hostlist *step, const char *own_node, int64_t group_size,
                    struct error *error);
