/* The steps whose profiles the site's endpoint has not yet taken. */
#pragma once

#include <stdint.h>

#include "lib/util/buffer.h"
#include "server/store/store.h"

struct delivery {
    int64_t step, version;
    int64_t failures;
    struct buffer packed;
};

/* Returns 1 with the most overdue delivery, 0 if none is due, or -1. */
int store_due_delivery(struct store *store, int64_t now_us, struct delivery *delivery,
                       struct error *error);
/* Sets when to try again; NONE for never. A newer version that has been queued since stays. */
int store_end_delivery(struct store *store, const struct delivery *delivery, int64_t retry_us,
                       struct error *error);
