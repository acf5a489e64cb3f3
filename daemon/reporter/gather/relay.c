#include "daemon/reporter/gather/relay.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/reporter/gather/gather.h"
#include "lib/util/alloc.h"
#include "lib/wire/relay_message.h"

struct relay {
    const struct reporter_config *config;
    struct mpi_world world;
    char interface[IF_NAMESIZE];
    uint32_t number;
    struct bufferevent *stream;
    struct pmix_rank *pmix;
    const struct relay_handler *handler;
    void *context;
};

static void send_to_relay(struct relay *relay, struct relay_message message, const void *data)
{
    bufferevent_write(relay->stream, &message, sizeof message);
    if (message.length > 0)
        bufferevent_write(relay->stream, data, message.length);
}

static void on_registered(void *context, const struct buffer *pmix_settings, const char *reason)
{
    struct relay *relay = context;
    const struct reporter_config *config = relay->config;
    const char *interface = *config->relay_interface ? config->relay_interface : relay->interface;
    struct buffer settings = {0};

    if (!pmix_settings) {
        relay->handler->on_failed(relay->context, reason);
        return;
    }
    buffer_append(&settings, pmix_settings->data, pmix_settings->length);
    if (*interface)
        buffer_printf(&settings, "OMPI_MCA_btl_tcp_if_include=%s%c", interface, '\0');
    for (const char *version = "46"; *version; version++) {
        buffer_printf(&settings, "OMPI_MCA_btl_tcp_port_min_v%c=%jd%c", *version,
                      (intmax_t)config->relay_port_min, '\0');
        buffer_printf(&settings, "OMPI_MCA_btl_tcp_port_range_v%c=%jd%c", *version,
                      (intmax_t)config->relay_port_count, '\0');
    }
    send_to_relay(relay,
                  (struct relay_message){RELAY_START, relay->world.size, (uint32_t)settings.length},
                  settings.data);
    buffer_free(&settings);
}

static void on_fence(void *context, const void *data, size_t length)
{
    const struct relay *relay = context;

    relay->handler->on_fence(relay->context, data, length);
}

static void on_readable(struct bufferevent *stream, void *context)
{
    const struct relay *relay = context;
    struct evbuffer *input = bufferevent_get_input(stream);
    struct relay_message message;

    while (evbuffer_copyout(input, &message, sizeof message) == sizeof message) {
        size_t length = sizeof message + message.length;

        if (message.length > RELAY_MAX_BYTES) {
            bufferevent_disable(stream, EV_READ);
            relay->handler->on_failed(relay->context, "its relay sent too much");
            return;
        }
        if (evbuffer_get_length(input) < length)
            return;
        const unsigned char *data = evbuffer_pullup(input, (ssize_t)length) + sizeof message;
        if (message.type == RELAY_READY)
            relay->handler->on_ready(relay->context);
        else if (message.type == RELAY_SENT && relay->world.rank > 0)
            relay->handler->on_sent(relay->context);
        else if (message.type == RELAY_RECEIVED && relay->world.rank == 0)
            relay->handler->on_received(relay->context, message.rank, data, message.length);
        evbuffer_drain(input, length);
    }
}

static void on_closed(struct bufferevent *stream, short events, void *context)
{
    const struct relay *relay = context;

    (void)stream, (void)events;
    relay->handler->on_failed(relay->context, "its relay has died");
}

struct relay *relay_create(struct reporter *reporter, const struct mpi_world *world,
                           const struct peer *peer, const struct relay_handler *handler,
                           void *context, struct error *error)
{
    static const struct pmix_handler pmix_handler = {on_registered, on_fence};
    int sockets[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0) {
        error_errno(error, "cannot start a relay");
        return NULL;
    }
    struct relay *relay = xcalloc(1, sizeof *relay);
    *relay = (struct relay){.config = &reporter->config.reporter,
                            .world = *world,
                            .number = ++reporter->gather->relays_started,
                            .handler = handler,
                            .context = context};
    /* Should this fail, the socket closes, as if the relay had died. */
    reporter_ask_dcprofd(REQUEST_START_RELAY, relay->number, sockets[1]);
    close(sockets[1]);
    peer_interface(peer, relay->interface);
    evutil_make_socket_nonblocking(sockets[0]);
    relay->stream = allocated(
        bufferevent_socket_new(loop_base(reporter->loop), sockets[0], BEV_OPT_CLOSE_ON_FREE));
    bufferevent_setcb(relay->stream, on_readable, NULL, on_closed, relay);
    bufferevent_enable(relay->stream, EV_READ);
    relay->pmix = pmix_rank_create(reporter->gather->pmix, world, &pmix_handler, relay);
    return relay;
}

void relay_destroy(struct relay *relay)
{
    if (!relay)
        return;
    reporter_ask_dcprofd(REQUEST_KILL_RELAY, relay->number, -1);
    bufferevent_free(relay->stream);
    pmix_rank_destroy(relay->pmix);
    free(relay);
}

void relay_finish_fence(struct relay *relay, const void *data, size_t length)
{
    pmix_rank_finish_fence(relay->pmix, data, length);
}

void relay_send(struct relay *relay, const struct buffer *data)
{
    send_to_relay(relay, (struct relay_message){RELAY_SEND, 0, (uint32_t)data->length}, data->data);
}

void relay_expect(struct relay *relay, uint32_t rank, uint32_t length)
{
    send_to_relay(relay, (struct relay_message){RELAY_EXPECT, rank, sizeof length}, &length);
}

void relay_forget(struct relay *relay, uint32_t rank)
{
    send_to_relay(relay, (struct relay_message){RELAY_FORGET, rank, 0}, NULL);
}
