/* One attempt of a member to connect to its leader and send the hello. */
#pragma once

#include "daemon/reporter/gather/peer.h"
#include "daemon/reporter/reporter.h"

/* Takes the peer, which may still be connecting; or gets NULL and the reason. */
typedef void peer_connect_handler(void *context, struct peer *peer, const char *reason);

/* Makes the hello's secret. Successive `attempt`s go round the host's addresses. */
struct peer_connect *peer_connect_start(struct reporter *reporter, const char *host,
                                        unsigned attempt, const struct peer_hello *hello,
                                        peer_connect_handler *done, void *context);
/* Only before `done` has run. Accepts NULL. */
void peer_connect_cancel(struct peer_connect *connecting);
