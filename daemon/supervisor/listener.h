/* The socket on which steps wait for the collector. dcprofd holds it between collectors. */
#pragma once

#include <stdbool.h>

#include "lib/util/error.h"

enum {
    STEP_LISTENER_FD = 3
};

int listener_check(struct error *error);
bool listener_has_waiting_step(void);
/* A liveness probe: returns a connection that sends nothing, or -1. A working collector accepts it
 * and closes it. */
int listener_probe(void);
bool listener_probe_is_answered(int connection);
