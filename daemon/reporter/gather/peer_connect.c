#include "daemon/reporter/gather/peer_connect.h"

#include <errno.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/reporter/gather/gather.h"
#include "daemon/reporter/gather/peer_credential.h"
#include "lib/util/alloc.h"

struct peer_connect {
    const struct reporter *reporter;
    const char *host;
    unsigned attempt;
    struct peer_hello hello;
    peer_connect_handler *done;
    void *context;
    atomic_bool cancelled;
    char *credential;
    int socket;
    struct error error;
};

static int start_connecting(const struct addrinfo *addresses, unsigned attempt, struct error *error)
{
    const struct addrinfo *address = addresses;

    while (attempt-- > 0)
        address = address->ai_next ?: addresses;
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        (connect(fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS))
        return fd;
    error_errno(error, "cannot connect");
    if (fd >= 0)
        close(fd);
    return -1;
}

/* Runs in the worker, because the name service and munged may both block. */
static void prepare(void *context)
{
    struct peer_connect *connecting = context;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses;
    char service[24];

    if (connecting->cancelled)
        return;
    snprintf(service, sizeof service, "%jd", (intmax_t)connecting->reporter->config.reporter.port);
    int status = getaddrinfo(connecting->host, service, &hints, &addresses);
    if (status != 0) {
        error_set(&connecting->error, "cannot resolve %s (see [reporter] node_addresses): %s",
                  connecting->host, gai_strerror(status));
        return;
    }
    connecting->credential = peer_credential_create(&connecting->reporter->config.site,
                                                    &connecting->hello, &connecting->error);
    if (connecting->credential)
        connecting->socket = start_connecting(addresses, connecting->attempt, &connecting->error);
    freeaddrinfo(addresses);
}

static struct peer *send_hello(const struct peer_connect *connecting)
{
    struct bufferevent *stream = allocated(bufferevent_socket_new(
        loop_base(connecting->reporter->loop), connecting->socket, BEV_OPT_CLOSE_ON_FREE));

    peer_stream_write(stream, connecting->credential, strlen(connecting->credential));
    return peer_create(connecting->reporter->loop, stream, &connecting->hello, CHANNEL_TO_LEADER);
}

static void finish(void *context)
{
    struct peer_connect *connecting = context;

    if (!connecting->cancelled)
        connecting->done(connecting->context,
                         connecting->socket < 0 ? NULL : send_hello(connecting),
                         connecting->error.text);
    else if (connecting->socket >= 0)
        close(connecting->socket);
    free(connecting->credential);
    free(connecting);
}

struct peer_connect *peer_connect_start(struct reporter *reporter, const char *host,
                                        unsigned attempt, const struct peer_hello *hello,
                                        peer_connect_handler *done, void *context)
{
    struct gather *gather = reporter->gather;
    struct peer_connect *connecting = xcalloc(1, sizeof *connecting);

    *connecting = (struct peer_connect){.reporter = reporter,
                                        .host = host,
                                        .attempt = attempt,
                                        .hello = *hello,
                                        .done = done,
                                        .context = context,
                                        .socket = -1};
    arc4random_buf(connecting->hello.secret, sizeof connecting->hello.secret);
    if (!gather->connect_worker)
        gather->connect_worker = loop_worker_create(reporter->loop);
    loop_worker_submit(gather->connect_worker, prepare, finish, connecting);
    return connecting;
}

void peer_connect_cancel(struct peer_connect *connecting)
{
    if (connecting)
        connecting->cancelled = true;
}
