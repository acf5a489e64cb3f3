/* The collector's end of lib/wire/step_message.h: a connection for each step. */
#pragma once

#include "daemon/collector/layer.h"

/* `on_change` is called when a connection has come or gone. */
void step_socket_open(struct event_base *loop, int listener, void (*on_change)(void));
/* Accepts no more. Steps that still run are broken off. */
void step_socket_close(void);

bool step_socket_is_idle(void);
/* Whether a plugin of another release has called, which only a new collector can serve. */
bool step_socket_is_outdated(void);
