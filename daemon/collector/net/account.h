/* Turns what the net programs report into counters and rows. */
#pragma once

#include "bpf/net/net.h"
#include "daemon/collector/step.h"

/* Adds the changes to the connection's process and flow, and lists it if it has just ended. */
void net_account(struct step *step, const struct connection_event *event);
/* The same for changes whose connections are not known. */
void net_account_spill(struct step *step, const __s64 change[TCP_FIGURES], bool ipv6);

/* Counts and lists a connection that a scan found, if it is open. `open` has connections' rows. */
void net_account_open(struct step *step, const struct connection *connection, struct table *open);
