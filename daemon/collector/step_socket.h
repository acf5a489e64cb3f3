/* The collector's end of lib/wire/step_message.h: a connection for each step. */
#pragma once

#include "daemon/collector/part_stream.h"

/* `on_change` is called when a connection has come or gone. */
struct step_socket *step_socket_create(struct collector *collector, int listener,
                                       struct part_stream *stream, void (*on_change)(void *context),
                                       void *context);
/* Accepts no more connections, and breaks off the steps that still run. */
void step_socket_stop(struct step_socket *server);
/* It must have been stopped. */
void step_socket_destroy(struct step_socket *server);

bool step_socket_is_idle(const struct step_socket *server);
/* Whether a plugin of another release has called, which only a new collector can serve. */
bool step_socket_is_outdated(const struct step_socket *server);
