/* The reporter's context, which is passed down to every module. It belongs to the loop's thread. */
#pragma once

#include "daemon/reporter/loop.h"
#include "daemon/reporter/outbox.h"
#include "lib/config/config.h"
#include "lib/wire/reporter_link.h"

struct reporter {
    struct config config; /* never changes, so worker threads may read it */
    struct loop *loop;
    struct loop_timer *wakeup; /* runs delivery_advance */
    struct outbox outbox;
    struct part_delivery *delivery;
    struct gather *gather;
};

/* Schedules a pass over all runs, for when the current callback has returned. Call it after a
 * change that may let a part be sent or a group be freed. */
void reporter_wake(struct reporter *reporter);
/* Sends dcprofd a request, with `fd` unless that is -1. If dcprofd has gone, the loop ends soon. */
void reporter_ask_dcprofd(enum reporter_request_type type, uint32_t relay, int fd);
