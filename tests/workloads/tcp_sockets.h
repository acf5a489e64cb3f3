/* Plain TCP for workloads. Any failure ends the program. */
#pragma once

#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/workloads/basics.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static inline long number(const char *text)
{
    return text ? strtol(text, NULL, 10) : 0;
}

static inline union address address_of(const char *host, int port)
{
    union address address = {.v4 = {.sin_family = AF_INET, .sin_port = htons(port)}};

    if (inet_pton(AF_INET, host, &address.v4.sin_addr) == 1)
        return address;
    address.v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
    if (inet_pton(AF_INET6, host, &address.v6.sin6_addr) != 1)
        errx(1, "%s is not an address", host);
    return address;
}

/* On a port of the kernel's choice. */
static inline int listen_on(const char *host, int *port)
{
    union address address = address_of(host, 0);
    int listener = MUST(socket(address.any.sa_family, SOCK_STREAM, 0));

    MUST(bind(listener, &address.any, sizeof address));
    MUST(listen(listener, SOMAXCONN));
    MUST(getsockname(listener, &address.any, &(socklen_t){sizeof address}));
    *port = ntohs(address.v4.sin_port);
    return listener;
}

static inline int connect_to(const char *host, int port)
{
    union address address = address_of(host, port);
    int fd = MUST(socket(address.any.sa_family, SOCK_STREAM, 0));

    MUST(connect(fd, &address.any, sizeof address));
    return fd;
}

static inline void send_bytes(int fd, long count)
{
    static const char zeros[65536];

    while (count > 0)
        count -= MUST(send(fd, zeros, MIN(count, (long)sizeof zeros), 0));
}

static inline void receive_bytes(int fd, long count)
{
    char sink[65536];

    for (long got; count > 0; count -= got)
        if ((got = MUST(recv(fd, sink, MIN(count, (long)sizeof sink), 0))) == 0)
            errx(1, "the peer closed %ld bytes early", count);
}

static inline void wait_for_children(void)
{
    for (int status; wait(&status) > 0;)
        if (status != 0)
            errx(1, "a child failed");
}
