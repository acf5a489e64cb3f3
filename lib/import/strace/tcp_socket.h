/* A TCP socket of a traced program, which becomes a flow of the profile when it is closed. */
#pragma once

#include <netinet/in.h>

#include "lib/import/span.h"
#include "lib/profile/profile.h"

struct socket_end {
    char address[INET6_ADDRSTRLEN]; /* empty if unknown */
    int64_t port;
};

struct tcp_socket {
    struct socket_end local, remote;
    const char *role; /* NULL until a connect or an accept */
    bool established, failed;
    int64_t tx_bytes, rx_bytes;
    struct profile *profile;
    const char *node;
    int64_t rank;
};

struct tcp_socket *tcp_socket_create(struct profile *profile, const char *node, int64_t rank);
/* A wildcard address, or port 0, leaves that half as it was. */
void socket_end_set(struct socket_end *end, const char *address, int64_t port);
/* Takes the ends from a label of strace -yy, such as TCP:[10.0.0.1:4711->10.0.0.2:80]. */
void tcp_socket_read_label(struct tcp_socket *tcp, struct span label);
/* Adds it to the profile and frees it. */
void tcp_socket_finish(struct tcp_socket *tcp);
