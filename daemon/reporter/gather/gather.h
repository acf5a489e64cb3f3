/* Decides how each new step's parts travel, and shows arriving members to their group. */
#pragma once

#include "daemon/reporter/outbox.h"
#include "lib/config/config.h"

/* Before any thread starts. Whatever is wrong is logged, and leads to direct uploads. */
void gather_init(const struct config *config, struct outbox *outbox);
void gather_begin(struct run *run, const char *node_list);
/* Whether a new reporter would free memory, and disturb no group. */
bool gather_wants_renewal(void);
