#include "daemon/reporter/gather/peer_listener.h"

#include <event2/listener.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/reporter/gather/peer_credential.h"
#include "daemon/reporter/loop.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"

enum {
    MAX_STRANGERS = 256,
    HELLO_TIMEOUT_S = 10,
    BACKLOG = 1024,
};

struct stranger {
    struct stranger *prev, *next;
    struct bufferevent *stream;
    struct alarm *deadline;
    bool with_worker; /* which then owns the fields below */
    struct buffer credential;
    struct peer_hello hello;
    int status;
    struct error error;
};

static struct {
    const struct config *config;
    peer_greeter *greet;
    struct evconnlistener *listener;
    struct worker *worker;
    struct stranger *strangers; /* oldest first */
    size_t stranger_count;
    uint64_t refusals;
} port;

static void dismiss(void *context)
{
    struct stranger *stranger = context;

    DL_DELETE(port.strangers, stranger);
    port.stranger_count--;
    if (stranger->stream)
        bufferevent_free(stranger->stream);
    alarm_destroy(stranger->deadline);
    buffer_free(&stranger->credential);
    free(stranger);
}

/* A flood must not fill the log. */
static void refuse(struct stranger *stranger, const char *reason)
{
    port.refusals++;
    if (powerof2(port.refusals))
        log_line("refused a connection (%ju so far): %s", (uintmax_t)port.refusals, reason);
    dismiss(stranger);
}

static void open_credential(void *context)
{
    struct stranger *stranger = context;

    stranger->status = peer_credential_open(&port.config->site, stranger->credential.data,
                                            &stranger->hello, &stranger->error);
}

static void admit(void *context)
{
    struct stranger *stranger = context;

    if (stranger->status < 0) {
        refuse(stranger, stranger->error.text);
        return;
    }
    port.greet(peer_create(stranger->stream, &stranger->hello, CHANNEL_TO_MEMBER),
               &stranger->hello);
    stranger->stream = NULL;
    dismiss(stranger);
}

static void on_readable(struct bufferevent *stream, void *context)
{
    struct stranger *stranger = context;
    int status = peer_stream_read(stream, PEER_MAX_CREDENTIAL_BYTES, &stranger->credential);

    if (status < 0) {
        refuse(stranger, "it is not a reporter");
    } else if (status > 0) {
        bufferevent_disable(stream, EV_READ);
        bufferevent_setcb(stream, NULL, NULL, NULL, NULL);
        alarm_clear(stranger->deadline);
        stranger->with_worker = true;
        worker_submit(port.worker, open_credential, admit, stranger);
    }
}

static void on_closed(struct bufferevent *stream, short events, void *stranger)
{
    (void)stream, (void)events;
    dismiss(stranger);
}

/* A reporter speaks at once, so the one that has been silent longest makes way. */
static bool make_room(void)
{
    struct stranger *oldest = port.strangers;

    if (port.stranger_count < MAX_STRANGERS)
        return true;
    while (oldest && oldest->with_worker)
        oldest = oldest->next;
    if (!oldest)
        return false;
    refuse(oldest, "too many connections are silent");
    return true;
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t socket,
                      struct sockaddr *address, int length, void *unused)
{
    (void)listener, (void)address, (void)length, (void)unused;
    if (!make_room()) {
        close(socket);
        return;
    }
    struct stranger *stranger = xcalloc(1, sizeof *stranger);
    stranger->stream =
        allocated(bufferevent_socket_new(loop_base(), socket, BEV_OPT_CLOSE_ON_FREE));
    stranger->deadline = alarm_create(dismiss, stranger);
    alarm_set(stranger->deadline, HELLO_TIMEOUT_S);
    bufferevent_setcb(stranger->stream, on_readable, NULL, on_closed, stranger);
    bufferevent_enable(stranger->stream, EV_READ);
    DL_APPEND(port.strangers, stranger);
    port.stranger_count++;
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

int peer_listener_open(const struct config *config, peer_greeter *greet, struct error *error)
{
    const char *host = config->reporter.listen;

    if (port.listener)
        return 0;
    int fd = bind_to(*host ? host : "::", config->reporter.port, error);
    if (fd < 0 && !*host) /* a node without IPv6 */
        fd = bind_to("0.0.0.0", config->reporter.port, error);
    if (fd < 0)
        return -1;
    port.config = config;
    port.greet = greet;
    port.worker = worker_create();
    port.listener =
        allocated(evconnlistener_new(loop_base(), on_accept, NULL, LEV_OPT_CLOSE_ON_EXEC, 0, fd));
    return 0;
}
