/* The port on which a leader accepts its members. Anyone can connect, so a connection is `pending`
 * until its MUNGE credential has been checked: its size, its time and their number are limited. */
#pragma once

#include "daemon/reporter/gather/peer.h"
#include "daemon/reporter/reporter.h"

/* Takes the peer. */
typedef void hello_handler(struct reporter *reporter, struct peer *peer,
                           const struct peer_hello *hello);

/* It lives as long as the process. */
struct peer_listener *peer_listener_create(struct reporter *reporter, hello_handler *on_hello,
                                           struct error *error);
