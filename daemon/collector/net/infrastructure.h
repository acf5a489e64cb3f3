/* Tells the connections that run a job from those that its programs make, by who is at their ends.
 * Port numbers would not do: sites choose them, and PMIx takes any. */
#pragma once

#include "bpf/net/net.h"
#include "daemon/collector/step.h"

bool is_infrastructure(const struct step *step, const struct process *process,
                       const struct connection *connection);
