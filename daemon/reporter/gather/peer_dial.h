/* One attempt of a member to reach its leader and say hello. */
#pragma once

#include "daemon/reporter/gather/peer.h"
#include "lib/config/config.h"

/* Takes the peer, which may still be connecting; or gets NULL and the reason. */
typedef void dial_handler(void *context, struct peer *peer, const char *reason);

/* Makes the hello's secret. Successive `attempt`s go round the host's addresses. */
struct dial *dial_start(const struct config *config, const char *host, unsigned attempt,
                        const struct peer_hello *hello, dial_handler *done, void *context);
/* Only before `done` has run. Accepts NULL. */
void dial_cancel(struct dial *dial);
