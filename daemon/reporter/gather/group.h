/* What a group's leader and its members have in common. A group only reduces the number of uploads.
 * Every node keeps its own parts until the server has them, so after any failure a node simply
 * leaves the group and uploads directly. */
#pragma once

#include "daemon/reporter/gather/group_plan.h"
#include "daemon/reporter/gather/relay.h"
#include "daemon/reporter/reporter.h"
#include "daemon/reporter/upload.h"

struct group_role {
    /* Members only: sends waiting parts, or ends the group when none can come. */
    void (*advance)(struct group *group);
    /* Leaders only: passes an upload's outcome to the members whose parts have left the outbox. */
    void (*on_outcome)(struct group *group, enum upload_outcome outcome);
    /* Leaders only: a node asks to join. Takes the peer. */
    void (*admit)(struct group *group, struct peer *peer, const char *node);
    /* Frees all that the role has added. */
    void (*release)(struct group *group);
};

/* The first field of struct group_leader and of struct group_member. */
struct group {
    const struct group_role *role;
    struct reporter *reporter;
    struct outbox_run *run;
    struct group_plan plan;
    struct relay *relay;
    struct loop_timer *deadline;
    uint64_t senders; /* a bit for each member that is still in the group */
    bool ended;       /* events are ignored; the next group_advance frees it */
};

/* Each copies `group`, whose role and deadline it sets, and gives the copy to the run. */
void leader_start(const struct group *group);
void member_start(const struct group *group);

void group_advance(struct group *group);
void group_finish(struct group *group);
void group_fail(struct group *group, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Callbacks for struct relay_handler. */
void group_relay_ready(void *group);
void group_relay_failed(void *group, const char *reason);
/* Tells a member to upload by itself, and takes the peer. */
void group_refuse_peer(struct peer *peer);
