#include "daemon/reporter/gather/peer_listener.h"

#include <event2/listener.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/reporter/gather/peer_credential.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"

enum {
    MAX_PENDING = 256,
    HELLO_TIMEOUT_S = 10,
    BACKLOG = 1024,
};

struct pending_peer {
    struct pending_peer *prev, *next;
    struct peer_listener *listener;
    struct bufferevent *stream;
    struct loop_timer *deadline;
    bool with_worker; /* which then owns the fields below */
    struct buffer credential;
    struct peer_hello hello;
    int status;
    struct error error;
};

struct peer_listener {
    struct reporter *reporter;
    hello_handler *on_hello;
    struct evconnlistener *acceptor;
    struct loop_worker *worker;
    struct pending_peer *pending; /* oldest first */
    size_t pending_count;
    uint64_t refusals;
};

static void pending_destroy(void *context)
{
    struct pending_peer *pending = context;

    DL_DELETE(pending->listener->pending, pending);
    pending->listener->pending_count--;
    if (pending->stream)
        bufferevent_free(pending->stream);
    loop_timer_destroy(pending->deadline);
    buffer_free(&pending->credential);
    free(pending);
}

/* Logs only the 1st, 2nd, 4th, 8th ... refusal, so that a flood cannot fill the log. */
static void refuse(struct pending_peer *pending, const char *reason)
{
    uint64_t refusals = ++pending->listener->refusals;

    if (powerof2(refusals))
        log_line("refused a connection (%ju so far): %s", (uintmax_t)refusals, reason);
    pending_destroy(pending);
}

static void open_credential(void *context)
{
    struct pending_peer *pending = context;

    pending->status =
        peer_credential_open(&pending->listener->reporter->config.site, pending->credential.data,
                             &pending->hello, &pending->error);
}

static void on_credential_opened(void *context)
{
    struct pending_peer *pending = context;
    struct reporter *reporter = pending->listener->reporter;

    if (pending->status < 0) {
        refuse(pending, pending->error.text);
        return;
    }
    pending->listener->on_hello(
        reporter, peer_create(reporter->loop, pending->stream, &pending->hello, CHANNEL_TO_MEMBER),
        &pending->hello);
    pending->stream = NULL;
    pending_destroy(pending);
}

static void on_readable(struct bufferevent *stream, void *context)
{
    struct pending_peer *pending = context;
    int status = peer_stream_read(stream, PEER_MAX_CREDENTIAL_BYTES, &pending->credential);

    if (status < 0) {
        refuse(pending, "it is not a reporter");
    } else if (status > 0) {
        bufferevent_disable(stream, EV_READ);
        bufferevent_setcb(stream, NULL, NULL, NULL, NULL);
        loop_timer_clear(pending->deadline);
        pending->with_worker = true;
        loop_worker_submit(pending->listener->worker, open_credential, on_credential_opened,
                           pending);
    }
}

static void on_closed(struct bufferevent *stream, short events, void *pending)
{
    (void)stream, (void)events;
    pending_destroy(pending);
}

/* A real member sends its hello at once, so close the connection that has been silent longest. */
static bool make_room(const struct peer_listener *listener)
{
    struct pending_peer *oldest = listener->pending;

    if (listener->pending_count < MAX_PENDING)
        return true;
    while (oldest && oldest->with_worker)
        oldest = oldest->next;
    if (!oldest)
        return false;
    refuse(oldest, "too many connections are silent");
    return true;
}

static void on_accept(struct evconnlistener *acceptor, evutil_socket_t socket,
                      struct sockaddr *address, int length, void *context)
{
    struct peer_listener *listener = context;
    struct loop *loop = listener->reporter->loop;

    (void)acceptor, (void)address, (void)length;
    if (!make_room(listener)) {
        close(socket);
        return;
    }
    struct pending_peer *pending = xcalloc(1, sizeof *pending);
    pending->listener = listener;
    pending->stream =
        allocated(bufferevent_socket_new(loop_base(loop), socket, BEV_OPT_CLOSE_ON_FREE));
    pending->deadline = loop_timer_create(loop, pending_destroy, pending);
    loop_timer_set(pending->deadline, HELLO_TIMEOUT_S);
    bufferevent_setcb(pending->stream, on_readable, NULL, on_closed, pending);
    bufferevent_enable(pending->stream, EV_READ);
    DL_APPEND(listener->pending, pending);
    listener->pending_count++;
}

static int bind_to(const char *host, int64_t number, struct error *error)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *address;
    char service[24];

    snprintf(service, sizeof service, "%jd", (intmax_t)number);
    if (number > UINT16_MAX || getaddrinfo(host, service, &hints, &address) != 0)
        return error_set(error, "cannot listen on '%s' port %s: no such address", host, service);
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (fd < 0 || bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, BACKLOG) < 0) {
        error_errno(error, "cannot listen on port %s", service);
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(address);
    return fd;
}

struct peer_listener *peer_listener_create(struct reporter *reporter, hello_handler *on_hello,
                                           struct error *error)
{
    const struct reporter_config *config = &reporter->config.reporter;
    int fd = bind_to(*config->listen ? config->listen : "::", config->port, error);

    if (fd < 0 && !*config->listen) /* a node without IPv6 */
        fd = bind_to("0.0.0.0", config->port, error);
    if (fd < 0)
        return NULL;
    struct peer_listener *listener = xcalloc(1, sizeof *listener);
    listener->reporter = reporter;
    listener->on_hello = on_hello;
    listener->worker = loop_worker_create(reporter->loop);
    listener->acceptor = allocated(evconnlistener_new(loop_base(reporter->loop), on_accept,
                                                      listener, LEV_OPT_CLOSE_ON_EXEC, 0, fd));
    return listener;
}
