/* Moves waiting parts along their run's route: to the server, one upload at a time and backing off
 * while it fails, or to the run's group. */
#pragma once

#include "daemon/reporter/loop.h"
#include "daemon/reporter/outbox.h"
#include "daemon/reporter/upload.h"

enum {
    FLIGHT_BYTES = 4 << 20
};

/* What delivery needs of a leader or a member. */
struct group {
    /* Something changed. A member sends what is waiting; either may end. */
    void (*advance)(struct group *group);
    /* Leaders only: the parts from members that have left the run had this outcome. */
    void (*settle)(struct group *group, enum upload_outcome outcome);
    /* Leaders only: a bit for each member that is worth a short wait. */
    uint64_t members;
};

/* `on_idle` runs whenever nothing is left. Nothing is sent before delivery_resume. */
void delivery_init(const struct config *config, struct outbox *outbox, loop_task *on_idle);
void delivery_resume(void);
/* Takes the part. */
void delivery_add(struct run *run, struct part *part);
/* Looks again, soon, at every run. */
void delivery_poke(void);
