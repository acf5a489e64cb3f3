/* The reporter's side of lib/wire/reporter_link.h: parts come in, and requests go out. The loop
 * ends when dcprofd has gone. */
#pragma once

#include "daemon/reporter/outbox.h"
#include "lib/util/error.h"

/* Called for a step that has just begun. */
typedef void step_handler(struct run *run, const char *node_list);

int dcprofd_link_init(struct outbox *outbox, step_handler *on_step, struct error *error);
void dcprofd_link_report_idle(void);
/* Returns the socket to the new relay, and its number. */
int dcprofd_link_start_relay(uint32_t *number, struct error *error);
void dcprofd_link_kill_relay(uint32_t number);
