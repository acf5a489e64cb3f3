/* TCP as a program's calls show it: peers and bytes, but no handshakes or retransmissions. */
#include <arpa/inet.h>

#include "lib/import/strace/actions.h"
#include "lib/import/strace/arguments.h"

/* Under -X raw and -X verbose, the port and the address are strings of bytes. */
static bool parse_raw_address(struct span text, struct socket_end *end)
{
    int family = span_find(text, "sin6_addr=") ? AF_INET6 : AF_INET;
    char address[INET6_ADDRSTRLEN];
    struct in6_addr bytes;
    uint16_t port;

    if (!span_find(text, "_port=\"") || !argument_bytes(text, &port, sizeof port) ||
        !argument_bytes(span_after(text, "_addr="), &bytes,
                        family == AF_INET6 ? sizeof bytes : sizeof(struct in_addr)))
        return false;
    socket_end_set(end, inet_ntop(family, &bytes, address, sizeof address), ntohs(port));
    return true;
}

static void parse_socket_address(struct call *call, struct socket_end *end)
{
    struct span text = argument_at(call->arguments, 1);
    struct buffer *address = &call->trace->scratch;

    address->length = 0;
    if (span_starts(text, "0x"))
        trace_omit(call->trace, OMITTED_UNDECODED);
    else if (!parse_raw_address(text, end) && argument_string(text, address))
        socket_end_set(end, address->data, argument_number(span_after(text, "_port=htons(")));
}

/* By its name, or under -X raw by its number. */
static bool is_internet(struct span family)
{
    return span_find(family, "F_INET") || argument_number(family) == AF_INET ||
           argument_number(family) == AF_INET6;
}

void act_socket(struct call *call)
{
    struct span type = argument_at(call->arguments, 1), protocol = argument_at(call->arguments, 2);
    struct description *description =
        resolve_new_descriptor(call, NULL, argument_has_flag(type, "CLOEXEC", SOCK_CLOEXEC));
    bool is_stream = span_find(type, "SOCK_STREAM") ||
                     (argument_number(type) & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_STREAM;

    if (is_internet(argument_at(call->arguments, 0)) && is_stream && !span_find(protocol, "SCTP") &&
        argument_number(protocol) != IPPROTO_SCTP)
        resolve_as_tcp(call->task, description);
}

void act_bind(struct call *call)
{
    if (call->description && call->description->tcp)
        parse_socket_address(call, &call->description->tcp->local);
}

static void fail_connect(struct call *call, struct tcp_socket *tcp)
{
    if (tcp->role && !tcp->failed && !tcp->established) {
        tcp->failed = true;
        value_add(&call->process->counters.net.failed_connects, 1);
    }
}

void act_connect(struct call *call)
{
    struct tcp_socket *tcp = call->description ? call->description->tcp : NULL;
    const char *error = call->error ?: "EISCONN";

    if (!tcp || span_find(call->arguments, "AF_UNSPEC"))
        return;
    if (!tcp->role || tcp->failed) {
        parse_socket_address(call, &tcp->remote);
        tcp->role = "client";
        tcp->failed = false;
        value_add(&call->process->counters.net.connects, 1);
    }
    if (strcmp(error, "EISCONN") == 0)
        tcp->established = true;
    else if (strcmp(error, "EINPROGRESS") != 0 && strcmp(error, "EALREADY") != 0)
        fail_connect(call, tcp);
}

/* How a program learns the outcome of a connect that did not wait. */
void act_getsockopt(struct call *call)
{
    struct span outcome = argument_at(call->arguments, 3);
    bool asks_for_error = span_find(argument_at(call->arguments, 2), "SO_ERROR") ||
                          (argument_number(argument_at(call->arguments, 1)) == SOL_SOCKET &&
                           argument_number(argument_at(call->arguments, 2)) == SO_ERROR);

    if (!call->description || !call->description->tcp || !asks_for_error ||
        !span_starts(outcome, "["))
        return;
    if (span_starts(outcome, "[0]"))
        call->description->tcp->established |=
            call->description->tcp->role && !call->description->tcp->failed;
    else
        fail_connect(call, call->description->tcp);
}

void act_accept(struct call *call)
{
    struct tcp_socket *listener = call->description ? call->description->tcp : NULL;
    struct description *description =
        resolve_new_descriptor(call, NULL, span_find(call->arguments, "CLOEXEC") != NULL);

    if (!listener && !description->tcp && !is_internet(span_after(call->arguments, "sa_family=")))
        return;

    struct tcp_socket *tcp = resolve_as_tcp(call->task, description);
    if (listener && !known(tcp->local.port))
        tcp->local = listener->local;
    parse_socket_address(call, &tcp->remote);
    tcp->role = "server";
    tcp->established = true;
    value_add(&call->process->counters.net.accepts, 1);
}
