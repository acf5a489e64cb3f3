#include "server/http/connections.h"

#include <math.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"

enum {
    WATCH_US = 250000
};

#define NO_DEADLINE INT64_MAX

struct client_connection {
    struct connections *all;
    int fd;
    struct in6_addr peer;
    _Atomic int64_t deadline_us;
    struct client_connection *prev, *next;
};

struct connections {
    struct server *server;
    pthread_mutex_t lock;
    struct client_connection *list;
    pthread_t watcher;
    struct notifier done;
};

static void *watch(void *argument)
{
    struct connections *all = argument;

    while (!notifier_wait(&all->done, 0, clock_monotonic_us() + WATCH_US)) {
        int64_t now_us = clock_monotonic_us();

        pthread_mutex_lock(&all->lock);
        for (struct client_connection *each = all->list; each; each = each->next) {
            if (each->deadline_us > now_us)
                continue;
            each->deadline_us = NO_DEADLINE;
            shutdown(each->fd, SHUT_RDWR);
            all->server->metrics.timed_out_connections++;
        }
        pthread_mutex_unlock(&all->lock);
    }
    return NULL;
}

struct connections *connections_create(struct server *server)
{
    struct connections *all = xcalloc(1, sizeof *all);

    all->server = server;
    pthread_mutex_init(&all->lock, NULL);
    if (pthread_create(&all->watcher, NULL, watch, all) != 0)
        allocated(NULL);
    return all;
}

void connections_destroy(struct connections *all)
{
    notifier_notify(&all->done);
    pthread_join(all->watcher, NULL);
    free(all);
}

static struct in6_addr address_of(const struct sockaddr *peer)
{
    struct in6_addr address = {0};

    if (peer->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)peer)->sin6_addr;
    memcpy(&address, &((const struct sockaddr_in *)peer)->sin_addr, sizeof(struct in_addr));
    return address;
}

static int64_t count_from(struct connections *all, struct in6_addr address)
{
    int64_t count = 0;

    pthread_mutex_lock(&all->lock);
    for (const struct client_connection *each = all->list; each; each = each->next)
        count += IN6_ARE_ADDR_EQUAL(&each->peer, &address);
    pthread_mutex_unlock(&all->lock);
    return count;
}

bool connections_have_room(struct connections *all, const struct sockaddr *peer)
{
    const struct server_config *config = &all->server->config->server;
    int64_t open = all->server->metrics.connections;
    bool room = open < config->max_connections &&
                (open < config->max_connections_per_address ||
                 count_from(all, address_of(peer)) < config->max_connections_per_address);

    all->server->metrics.refused_connections += !room;
    return room;
}

struct client_connection *connection_opened(struct connections *all, int fd,
                                            const struct sockaddr *peer)
{
    struct client_connection *connection = xcalloc(1, sizeof *connection);

    connection->all = all;
    connection->fd = fd;
    connection->peer = address_of(peer);
    connection_start_deadline(connection);
    pthread_mutex_lock(&all->lock);
    DL_APPEND(all->list, connection);
    pthread_mutex_unlock(&all->lock);
    all->server->metrics.connections++;
    return connection;
}

void connection_closed(struct client_connection *connection)
{
    struct connections *all = connection->all;

    pthread_mutex_lock(&all->lock);
    DL_DELETE(all->list, connection);
    pthread_mutex_unlock(&all->lock);
    all->server->metrics.connections--;
    free(connection);
}

void connection_start_deadline(struct client_connection *connection)
{
    double timeout_s = fmin(connection->all->server->config->server.request_timeout_s, INT32_MAX);

    connection->deadline_us = clock_monotonic_us() + (int64_t)(timeout_s * US_PER_S);
}

void connection_stop_deadline(struct client_connection *connection)
{
    connection->deadline_us = NO_DEADLINE;
}

bool connection_has_hung_up(const struct client_connection *connection)
{
    return poll(&(struct pollfd){connection->fd, POLLRDHUP, 0}, 1, 0) > 0;
}
