#include "daemon/reporter/gather/peer_dial.h"

#include <errno.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/reporter/gather/peer_credential.h"
#include "daemon/reporter/loop.h"
#include "lib/util/alloc.h"

struct dial {
    const struct config *config;
    const char *host;
    unsigned attempt;
    struct peer_hello hello;
    dial_handler *done;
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

/* The name service and munged may both block. */
static void prepare(void *context)
{
    struct dial *dial = context;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses;
    char service[24];

    if (dial->cancelled)
        return;
    snprintf(service, sizeof service, "%jd", (intmax_t)dial->config->reporter.port);
    int status = getaddrinfo(dial->host, service, &hints, &addresses);
    if (status != 0) {
        error_set(&dial->error, "cannot resolve %s (see [reporter] node_addresses): %s", dial->host,
                  gai_strerror(status));
        return;
    }
    dial->credential = peer_credential_create(&dial->config->site, &dial->hello, &dial->error);
    if (dial->credential)
        dial->socket = start_connecting(addresses, dial->attempt, &dial->error);
    freeaddrinfo(addresses);
}

static struct peer *say_hello(const struct dial *dial)
{
    struct bufferevent *stream =
        allocated(bufferevent_socket_new(loop_base(), dial->socket, BEV_OPT_CLOSE_ON_FREE));

    peer_stream_write(stream, dial->credential, strlen(dial->credential));
    return peer_create(stream, &dial->hello, CHANNEL_TO_LEADER);
}

static void finish(void *context)
{
    struct dial *dial = context;

    if (!dial->cancelled)
        dial->done(dial->context, dial->socket < 0 ? NULL : say_hello(dial), dial->error.text);
    else if (dial->socket >= 0)
        close(dial->socket);
    free(dial->credential);
    free(dial);
}

struct dial *dial_start(const struct config *config, const char *host, unsigned attempt,
                        const struct peer_hello *hello, dial_handler *done, void *context)
{
    static struct worker *worker;
    struct dial *dial = xcalloc(1, sizeof *dial);

    *dial = (struct dial){.config = config,
                          .host = host,
                          .attempt = attempt,
                          .hello = *hello,
                          .done = done,
                          .context = context,
                          .socket = -1};
    arc4random_buf(dial->hello.secret, sizeof dial->hello.secret);
    if (!worker)
        worker = worker_create();
    worker_submit(worker, prepare, finish, dial);
    return dial;
}

void dial_cancel(struct dial *dial)
{
    if (dial)
        dial->cancelled = true;
}
