#include "daemon/reporter/gather/peer.h"

#include <errno.h>
#include <event2/buffer.h>
#include <ifaddrs.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/address.h"
#include "lib/util/alloc.h"

void peer_stream_write(struct bufferevent *stream, const void *data, size_t length)
{
    struct buffer framed = {0};

    encode_bytes(&framed, data, length);
    bufferevent_write(stream, framed.data, framed.length);
    buffer_free(&framed);
}

int peer_stream_read(struct bufferevent *stream, size_t limit, struct buffer *out)
{
    struct evbuffer *input = bufferevent_get_input(stream);
    uint32_t length;

    if (evbuffer_copyout(input, &length, sizeof length) != sizeof length)
        return 0;
    length = ntohl(length);
    if (length > limit)
        return -1;
    if (evbuffer_get_length(input) < sizeof length + length)
        return 0;
    evbuffer_drain(input, sizeof length);
    evbuffer_remove(input, buffer_reserve(out, length), length);
    buffer_set_length(out, length);
    return 1;
}

static void on_readable(struct bufferevent *stream, void *context)
{
    struct peer *peer = context;

    for (int status = 1; peer->stream && status > 0;) {
        struct buffer sealed = {0}, plain = {0};
        struct peer_message message;

        status = peer_stream_read(stream, PEER_MAX_MESSAGE_BYTES, &sealed);
        if (status > 0 && !peer_message_open(&peer->session, peer->receives_on, sealed.data,
                                             sealed.length, &plain, &message))
            status = -1;
        if (status > 0)
            peer->handler->on_message(peer->context, &message);
        if (status < 0) {
            bufferevent_disable(stream, EV_READ);
            peer->handler->on_closed(peer->context, "its message failed authentication");
        }
        buffer_free(&sealed);
        buffer_free(&plain);
    }
}

static void on_event(struct bufferevent *stream, short events, void *context)
{
    const struct peer *peer = context;

    (void)stream;
    if (events & (BEV_EVENT_EOF | BEV_EVENT_ERROR))
        peer->handler->on_closed(
            peer->context, (events & BEV_EVENT_EOF) ? "it closed the connection" : strerror(errno));
}

/* Keep-alives tell a leader of a member that has vanished, in about two minutes. */
static void set_socket_options(int socket)
{
    static const struct {
        int level, name, value;
    } options[] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},   {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, 60}, {IPPROTO_TCP, TCP_KEEPINTVL, 10},
        {IPPROTO_TCP, TCP_KEEPCNT, 6},   {IPPROTO_TCP, TCP_USER_TIMEOUT, 120 * 1000},
    };

    for (size_t i = 0; i < ARRAY_SIZE(options); i++)
        setsockopt(socket, options[i].level, options[i].name, &options[i].value, sizeof(int));
}

struct peer *peer_create(struct loop *loop, struct bufferevent *stream,
                         const struct peer_hello *hello, enum peer_channel sends_on)
{
    struct peer *peer = xcalloc(1, sizeof *peer);

    peer->loop = loop;
    peer->stream = stream;
    memcpy(peer->session.secret, hello->secret, sizeof hello->secret);
    peer->sends_on = sends_on;
    peer->receives_on = sends_on == CHANNEL_TO_LEADER ? CHANNEL_TO_MEMBER : CHANNEL_TO_LEADER;
    set_socket_options(bufferevent_getfd(stream));
    return peer;
}

void peer_attach(struct peer *peer, const struct peer_handler *handler, void *context)
{
    peer->handler = handler;
    peer->context = context;
    bufferevent_set_timeouts(peer->stream, NULL, NULL);
    bufferevent_setcb(peer->stream, on_readable, NULL, on_event, peer);
    bufferevent_enable(peer->stream, EV_READ);
}

void peer_destroy(struct peer *peer)
{
    if (!peer)
        return;
    struct evbuffer *output = bufferevent_get_output(peer->stream);
    evbuffer_unfreeze(output, 1);
    if (evbuffer_get_length(output) > 0)
        evbuffer_write(output, bufferevent_getfd(peer->stream));
    bufferevent_free(peer->stream);
    peer->stream = NULL;
    /* Not freed at once: this may run inside on_readable, which goes on to read peer->stream. */
    loop_post(peer->loop, free, peer);
}

void peer_send(struct peer *peer, const struct peer_message *message)
{
    struct buffer sealed = {0};

    peer_message_seal(&peer->session, peer->sends_on, message, &sealed);
    peer_stream_write(peer->stream, sealed.data, sealed.length);
    buffer_free(&sealed);
}

static const char *format_address(const struct sockaddr *address, char text[INET6_ADDRSTRLEN])
{
    if (address && address->sa_family == AF_INET)
        return address_format(AF_INET, &((const struct sockaddr_in *)address)->sin_addr, text);
    if (address && address->sa_family == AF_INET6)
        return address_format(AF_INET6, &((const struct sockaddr_in6 *)address)->sin6_addr, text);
    return "";
}

void peer_interface(const struct peer *peer, char name[IF_NAMESIZE])
{
    struct sockaddr_storage local = {0};
    socklen_t size = sizeof local;
    char local_text[INET6_ADDRSTRLEN], text[INET6_ADDRSTRLEN];
    struct ifaddrs *interfaces;

    *name = '\0';
    getsockname(bufferevent_getfd(peer->stream), (struct sockaddr *)&local, &size);
    const char *wanted = format_address((struct sockaddr *)&local, local_text);
    if (!*wanted || getifaddrs(&interfaces) < 0)
        return;
    for (const struct ifaddrs *each = interfaces; each && !*name; each = each->ifa_next)
        if (strcmp(format_address(each->ifa_addr, text), wanted) == 0)
            snprintf(name, IF_NAMESIZE, "%s", each->ifa_name);
    freeifaddrs(interfaces);
}
