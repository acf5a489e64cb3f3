/* The top of the collector's core: making it, beginning a step, and a round of measurement. */
#pragma once

#include "daemon/collector/layer.h"

/* `ops` has an entry for each row of the layer table. The arguments must outlive the collector. */
struct collector *collector_create(const struct config *config, const char *config_path,
                                   struct event_base *loop,
                                   const struct layer_ops *const ops[LAYER_COUNT]);
/* All steps must have been destroyed. */
void collector_destroy(struct collector *collector);

/* Loads what the step needs, and starts it. An error says why it cannot be profiled at all. */
struct step *collector_begin_step(struct collector *collector, const struct step_begin *request,
                                  pid_t host_pid, struct error *error);
/* Brings every step up to date, in all layers, and then frees processes that ended long ago. */
void collector_collect(struct collector *collector);
