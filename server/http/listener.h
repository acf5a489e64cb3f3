/* The listening socket, TLS, and libmicrohttpd's daemon, which gives each connection a thread. */
#pragma once

#include "server/server.h"

struct listener *listener_start(struct server *server, struct error *error);
/* Takes no more connections, lets the requests under way finish, and ends. Accepts NULL. */
void listener_stop(struct listener *listener);
