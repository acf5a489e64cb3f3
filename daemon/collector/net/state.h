/* What the net layer keeps for each step. */
#pragma once

#include "daemon/collector/layer.h"

struct step_net {
    struct table open; /* the connections that were open at the last scan */
    bool knows_stepd_ports;
    struct buffer stepd_ports; /* those that its slurmstepd listens on, as uint16_t */
};

static inline struct step_net *step_net(const struct step *step)
{
    return LAYER_STATE(step, LAYER_NET);
}
