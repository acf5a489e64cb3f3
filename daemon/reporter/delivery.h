/* Moves waiting parts along their run's route: to the server, one upload at a time and backing off
 * while it fails, or to the run's group. */
#pragma once

#include "daemon/reporter/loop.h"
#include "daemon/reporter/outbox.h"
#include "daemon/reporter/upload.h"

enum {
    FLIGHT_BYTES = 4 << 20
};

/* `on_rest` gets the outbox whenever no upload is under way. None starts before delivery_resume. */
void delivery_init(const struct config *config, struct outbox *outbox, loop_task *on_rest);
void delivery_resume(void);
/* Takes the part. */
void delivery_add(struct run *run, struct part *part);
/* Looks again, soon, at every run. */
void delivery_poke(void);
