/* The gather: the nodes of a step form groups, and in each the members send their parts over MPI to
 * the leader, which uploads them together. This file decides each new step's group, and hands
 * members that connect to the right one. */
#pragma once

#include "daemon/reporter/gather/group_plan.h"
#include "daemon/reporter/reporter.h"

/* What all groups of this node share. Threads and the port are opened when first needed. */
struct gather {
    struct site_nodes site;
    struct pmix_host *pmix;
    struct peer_listener *listener;
    struct loop_worker *connect_worker;
    uint32_t relays_started;
    int groups_started;
};

/* Must come before any thread starts. Errors in the settings are logged, and mean direct uploads.
 */
struct gather *gather_create(struct reporter *reporter);
/* For a step that has just begun. Its run keeps ROUTE_DIRECT unless it gets a group. */
void gather_begin(struct reporter *reporter, struct outbox_run *run, const char *node_list);
/* Whether a new reporter would free memory, and disturb no group. */
bool gather_wants_restart(const struct reporter *reporter);
