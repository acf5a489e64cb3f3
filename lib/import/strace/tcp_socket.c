#include "lib/import/strace/tcp_socket.h"

#include <stdlib.h>

#include "lib/import/origin.h"
#include "lib/import/ports.h"
#include "lib/import/strace/arguments.h"
#include "lib/util/address.h"
#include "lib/util/alloc.h"

struct tcp_socket *tcp_socket_create(struct profile *profile, const char *node, int64_t rank)
{
    struct tcp_socket *tcp = xcalloc(1, sizeof *tcp);

    *tcp = (struct tcp_socket){
        .local.port = NONE, .remote.port = NONE, .profile = profile, .node = node, .rank = rank};
    return tcp;
}

void socket_end_set(struct socket_end *end, const char *address, int64_t port)
{
    char normal[INET6_ADDRSTRLEN];

    if (port > 0)
        end->port = port;
    if (address_normalise(address, normal) && strcmp(normal, "0.0.0.0") != 0 &&
        strcmp(normal, "::") != 0)
        memcpy(end->address, normal, sizeof normal);
}

/* "10.0.0.1:80" or "[::1]:80" */
static void parse_labelled_end(struct span text, struct socket_end *end)
{
    const char *colon = memrchr(text.at, ':', span_length(text));

    if (!colon)
        return;

    struct span address = {text.at, colon};
    span_take(&address, "[");
    address = span_before(address, "]");

    char *copy = xstrndup(address.at, span_length(address));
    socket_end_set(end, copy, argument_number((struct span){colon + 1, text.end}));
    free(copy);
}

void tcp_socket_read_label(struct tcp_socket *tcp, struct span label)
{
    struct span ends = span_after(label, "[");

    parse_labelled_end(span_before(ends, "->"), &tcp->local);
    parse_labelled_end(span_after(ends, "->"), &tcp->remote);
}

static void flush_flow(const struct tcp_socket *tcp)
{
    bool server = tcp->role ? strcmp(tcp->role, "server") == 0
                            : port_seems_server(tcp->local.port, tcp->remote.port);
    struct flow_row *flow = profile_flows(
        tcp->profile, &(struct flow_row){
                          .node = tcp->node,
                          .launch = origin_launch(tcp->rank),
                          .rank = tcp->rank,
                          .role = server ? "server" : "client",
                          .local = tcp->local.address[0] ? tcp->local.address : NULL,
                          .remote = tcp->remote.address[0] ? tcp->remote.address : NULL,
                          .port = server ? tcp->local.port : tcp->remote.port,
                      });

    value_add(&flow->traffic.connections, tcp->established);
    value_add(&flow->traffic.failed_connects, tcp->failed);
    value_add(&flow->traffic.tx_bytes, tcp->tx_bytes);
    value_add(&flow->traffic.rx_bytes, tcp->rx_bytes);
    table_bound(&tcp->profile->flows);
}

void tcp_socket_finish(struct tcp_socket *tcp)
{
    if (tcp->established || tcp->failed)
        flush_flow(tcp);
    free(tcp);
}
