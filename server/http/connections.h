/* Counts the open connections, and cuts off those that miss their deadline. A deadline covers a
 * whole request or answer, so sending a byte now and then does not keep a connection. */
#pragma once

#include <sys/socket.h>

#include "server/server.h"

struct connections *connections_create(struct server *server);
/* Once every connection is closed. */
void connections_destroy(struct connections *connections);

bool connections_have_room(struct connections *connections, const struct sockaddr *peer);
struct client_connection *connection_opened(struct connections *connections, int fd,
                                            const struct sockaddr *peer);
/* Before its descriptor is. */
void connection_closed(struct client_connection *connection);

/* The deadline runs while it is the client's turn, and not while it is the server's. */
void connection_start_deadline(struct client_connection *connection);
void connection_stop_deadline(struct client_connection *connection);
bool connection_has_hung_up(const struct client_connection *connection);
