#include "server/http/listener.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/util/address.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/file.h"
#include "lib/util/secret.h"
#include "server/http/connections.h"
#include "server/http/exchange.h"

enum {
    GRACE_S = 10,
    MAX_CERTIFICATE_BYTES = 1 << 20,
    HEADER_BYTES = 64 * 1024, /* a connection's memory, which the headers must fit into */
    STACK_BYTES = 1 << 20,
};

struct listener {
    struct exchanges exchanges;
    struct connections *connections;
    struct MHD_Daemon *daemon;
    struct buffer certificate;
    char *key;
    int fd;
};

static int read_tls_files(struct listener *listener, const struct server_config *config,
                          struct error *error)
{
    if (!config->tls_cert_file[0] && address_is_loopback(config->listen))
        return 0;
    if (!config->tls_cert_file[0] || !config->tls_key_file[0])
        return error_set(error, "set server.tls_cert_file and server.tls_key_file, or listen on "
                                "127.0.0.1 behind a proxy that does TLS");
    if (file_read(config->tls_cert_file, MAX_CERTIFICATE_BYTES, &listener->certificate, error) < 0)
        return error_prefix(error, "server.tls_cert_file");
    listener->key = secret_read(config->tls_key_file, error);
    return listener->key ? 0 : error_prefix(error, "server.tls_key_file");
}

static int open_socket(struct listener *listener, const struct server_config *config,
                       struct error *error)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM}, *address;
    char port[24];
    int status = 0;

    snprintf(port, sizeof port, "%d", (int)config->port);
    if (config->port < 1 || config->port > UINT16_MAX ||
        getaddrinfo(config->listen, port, &hints, &address) != 0)
        return error_set(error, "server.listen and server.port must be an IP address and a port");
    listener->fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->fd < 0 ||
        setsockopt(listener->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(listener->fd, address->ai_addr, address->ai_addrlen) < 0 ||
        listen(listener->fd, SOMAXCONN) < 0)
        status = error_errno(error, "cannot listen on %s port %s", config->listen, port);
    freeaddrinfo(address);
    return status;
}

static enum MHD_Result may_connect(void *connections, const struct sockaddr *peer, socklen_t length)
{
    (void)length;
    return connections_have_room(connections, peer) ? MHD_YES : MHD_NO;
}

static void on_connection(void *connections, struct MHD_Connection *http, void **connection,
                          enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        connection_closed(*connection);
        return;
    }
    int fd = MHD_get_connection_info(http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *connection = connection_opened(
        connections, fd,
        MHD_get_connection_info(http, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
}

/* At its own limit libmicrohttpd would leave clients waiting, so may_connect refuses them first. */
static int start_daemon(struct listener *listener, struct error *error)
{
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener->fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, INT32_MAX, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_BYTES, NULL},
        {MHD_OPTION_THREAD_STACK_SIZE, STACK_BYTES, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, listener->connections},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)exchange_begin, &listener->exchanges},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)exchange_end, &listener->exchanges},
        {listener->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, listener->key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, listener->certificate.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
                     (listener->key ? MHD_USE_TLS : 0);

    listener->daemon =
        MHD_start_daemon(flags, 0, may_connect, listener->connections, exchange_advance, NULL,
                         MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!listener->daemon)
        return error_set(error, "cannot start; are server.tls_cert_file and server.tls_key_file a "
                                "certificate and its key, as PEM?");
    return 0;
}

struct listener *listener_start(struct server *server, struct error *error)
{
    const struct server_config *config = &server->config->server;
    struct listener *listener = xcalloc(1, sizeof *listener);

    listener->exchanges.server = server;
    listener->connections = connections_create(server);
    listener->fd = -1;
    if (read_tls_files(listener, config, error) < 0 || open_socket(listener, config, error) < 0 ||
        start_daemon(listener, error) < 0) {
        listener_stop(listener);
        return NULL;
    }
    return listener;
}

static void drain(struct listener *listener)
{
    int64_t deadline_us = clock_monotonic_us() + GRACE_S * US_PER_S;

    MHD_quiesce_daemon(listener->daemon);
    shutdown(listener->fd, SHUT_RDWR);
    while (listener->exchanges.open > 0 && clock_monotonic_us() < deadline_us)
        usleep(5000);
    MHD_stop_daemon(listener->daemon);
}

void listener_stop(struct listener *listener)
{
    if (!listener)
        return;
    if (listener->daemon)
        drain(listener);
    if (listener->fd >= 0)
        close(listener->fd);
    connections_destroy(listener->connections);
    buffer_free(&listener->certificate);
    free(listener->key);
    free(listener);
}
