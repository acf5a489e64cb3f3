/* The socket on which steps wait for the collector. dcprofd holds it between collectors. */
#pragma once

#include <stdbool.h>

#include "lib/util/error.h"

enum {
    STEP_LISTENER_FD = 3
};

int listener_check(struct error *error);
bool listener_has_caller(void);
/* Returns an empty connection, or -1. A collector that works accepts it and closes it. */
int listener_knock(void);
bool listener_knock_is_answered(int connection);
