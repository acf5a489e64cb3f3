/* What a group's leader and its members have in common. A group only ever saves uploads: every
 * node keeps its parts until the server has them, so any trouble simply ends the group here, and
 * the run goes on with direct uploads. */
#pragma once

#include "daemon/reporter/gather/group_plan.h"
#include "daemon/reporter/gather/relay.h"
#include "daemon/reporter/loop.h"
#include "daemon/reporter/outbox.h"
#include "daemon/reporter/upload.h"

struct group_role {
    /* A member's: there may be parts to send, or nothing left to do. */
    void (*advance)(struct group *group);
    /* A leader's: the members' parts that are no longer in the run had this outcome. */
    void (*settle)(struct group *group, enum upload_outcome outcome);
    /* A leader's: takes the peer. */
    void (*admit)(struct group *group, struct peer *peer, const char *node);
    /* Frees all that the role has added. */
    void (*release)(struct group *group);
};

/* The first member of a leader's or a member's struct. */
struct group {
    const struct group_role *role;
    const struct config *config;
    struct outbox *outbox;
    struct run *run;
    struct group_plan plan;
    struct relay *relay;
    struct alarm *deadline;
    uint64_t senders; /* a bit for each rank whose parts are worth a short wait */
    bool ended;       /* events are ignored; the next group_advance frees it */
};

/* Each copies `group`, whose role and deadline it sets, and gives the copy to the run. */
void leader_start(const struct group *group);
void member_start(const struct group *group);

void group_advance(struct group *group);
void group_finish(struct group *group);
void group_fail(struct group *group, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* For a relay's handler. */
void group_relay_ready(void *group);
void group_relay_failed(void *group, const char *reason);
/* Tells a member to upload by itself, and takes the peer. */
void group_turn_away(struct peer *peer);
