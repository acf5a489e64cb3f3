/* The process programs and the maps that all layers share: who is a member, and what they used. */
#pragma once

#include "daemon/collector/layer.h"

void tracker_init(const struct layer_context *context);
/* Layers may load between these two, which do nothing once they have succeeded. */
void tracker_begin_loading(void);
int tracker_finish_loading(struct error *error);
void tracker_unload(void);

volatile struct step_slot *tracker_slot(uint32_t slot);
volatile struct holdings *tracker_user_share(uint32_t place);
/* Makes a task that has yet to exec a member of the step. */
struct process *tracker_add_task(struct step *step, int pidfd, struct error *error);

/* Handles the events that wait in the ring, unless that is already under way. */
void tracker_drain(void);
/* The same, until all that the step has sent so far has been handled. */
void tracker_settle(const struct step *step);
/* Brings every step's processes up to date, in all layers. */
void tracker_collect(void);
