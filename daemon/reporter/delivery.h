/* Moves waiting parts along their run's route: to the server, one upload at a time and backing off
 * while it fails, or to the run's group. */
#pragma once

#include "daemon/reporter/reporter.h"

struct part_delivery *delivery_create(struct reporter *reporter);
/* Nothing is sent before this call, which says that dcprofd has announced every running step. Until
 * then, a spooled run whose step still runs would look as if it had been lost. */
void delivery_start(struct reporter *reporter);
/* Takes the part. */
void delivery_add(struct reporter *reporter, struct outbox_run *run, struct packed_part *part);
/* Sends what is due, and sets the reporter's wakeup for what is not. Returns whether delivery has
 * started and has no upload under way. */
bool delivery_advance(struct reporter *reporter);
