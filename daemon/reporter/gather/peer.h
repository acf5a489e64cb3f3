/* A connection between a member and its leader: length-prefixed messages of peer_message.h. */
#pragma once

#include <event2/bufferevent.h>
#include <net/if.h>

#include "daemon/reporter/gather/peer_message.h"
#include "daemon/reporter/loop.h"

/* Either may destroy the peer. */
struct peer_handler {
    void (*on_message)(void *context, const struct peer_message *message);
    /* Also after a message that fails authentication. */
    void (*on_closed)(void *context, const char *reason);
};

struct peer {
    struct loop *loop;
    struct bufferevent *stream; /* NULL once destroyed */
    struct peer_session session;
    enum peer_channel sends_on, receives_on;
    const struct peer_handler *handler;
    void *context;
};

/* Takes the stream, on which the hello has been sent or accepted. */
struct peer *peer_create(struct loop *loop, struct bufferevent *stream,
                         const struct peer_hello *hello, enum peer_channel sends_on);
void peer_attach(struct peer *peer, const struct peer_handler *handler, void *context);
/* Sends what the socket takes at once, and closes. Accepts NULL. */
void peer_destroy(struct peer *peer);

void peer_send(struct peer *peer, const struct peer_message *message);
/* The network interface that the connection uses here; empty if unknown. */
void peer_interface(const struct peer *peer, char name[IF_NAMESIZE]);

void peer_stream_write(struct bufferevent *stream, const void *data, size_t length);
/* Returns 1 with the next message in `out`, 0 if it is not whole yet, -1 if it is too long. */
int peer_stream_read(struct bufferevent *stream, size_t limit, struct buffer *out);
