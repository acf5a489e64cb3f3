/* The reporters' port. Anyone can connect, so until MUNGE has vouched for it a connection gets a
 * few bytes, a few seconds, and one of a fixed number of places. */
#pragma once

#include "daemon/reporter/gather/peer.h"
#include "lib/config/config.h"

/* Takes the peer. */
typedef void peer_greeter(struct peer *peer, const struct peer_hello *hello);

/* Does nothing when it is open already. */
int peer_listener_open(const struct config *config, peer_greeter *greet, struct error *error);
