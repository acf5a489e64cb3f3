/* Rank 0's view of all nodes, and where it goes: a file or stdout, and the web server. */
#pragma once

#include "bcc_follower/exchange.h"
#include "bcc_follower/options.h"

struct result *result_create(const struct options *options, int size, struct error *error);
/* After each round. A failed write is tried again in the next; in the first or `last` it is an
 * error. */
int result_update(struct result *result, const struct sender *senders, bool changed, bool last,
                  struct error *error);
