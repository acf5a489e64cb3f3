/* Between the plugin and dcprof-launch, which lie in one folder.
 *
 *   dcprof-launch CONFIG daemon    starts dcprofd; the payload is its listening socket
 *   dcprof-launch CONFIG notice    starts dcprof-notice; the payload is a pipe with a step_notice
 *
 * It closes LAUNCHER_DETACHED_FD once it has left the job's session and cgroups. */
#pragma once

#include "lib/wire/step_message.h"

#define LAUNCHER_NAME "dcprof-launch"

enum {
    LAUNCHER_PAYLOAD_FD = 3,
    LAUNCHER_DETACHED_FD = 4,
};

/* Why this node has no part for a step. */
struct step_notice {
    struct step_begin step;
    char reason[512];
};
