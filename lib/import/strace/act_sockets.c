/* TCP as a program's calls show it: peers and bytes, but no handshakes or retransmissions. */
#include <arpa/inet.h>
#include <stdlib.h>

#include "lib/import/origin.h"
#include "lib/import/ports.h"
#include "lib/import/strace/arguments.h"
#include "lib/import/strace/trace.h"
#include "lib/util/address.h"
#include "lib/util/alloc.h"

static struct tcp_socket *make_tcp(struct task *task, struct description *description)
{
    if (!description->tcp) {
        description->tcp = xcalloc(1, sizeof *description->tcp);
        description->tcp->local.port = description->tcp->remote.port = NONE;
        description->tcp->trace = task->log->trace;
        description->tcp->rank = task->process->rank;
        description->file = NULL;
        task->log->trace->saw_tcp = true;
    }
    return description->tcp;
}

static void set_end(struct socket_end *end, const char *address, int64_t port)
{
    char spelt[INET6_ADDRSTRLEN];

    if (port > 0)
        end->port = port;
    if (address_normalise(address, spelt) && strcmp(spelt, "0.0.0.0") != 0 &&
        strcmp(spelt, "::") != 0)
        memcpy(end->address, spelt, sizeof spelt);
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
    set_end(end, copy, argument_number((struct span){colon + 1, text.end}));
    free(copy);
}

void tcp_socket_learn(struct task *task, struct description *description, struct span label)
{
    struct tcp_socket *tcp = make_tcp(task, description);
    struct span ends = span_after(label, "[");

    parse_labelled_end(span_before(ends, "->"), &tcp->local);
    parse_labelled_end(span_after(ends, "->"), &tcp->remote);
}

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
    set_end(end, inet_ntop(family, &bytes, address, sizeof address), ntohs(port));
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
        set_end(end, address->data, argument_number(span_after(text, "_port=htons(")));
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
        subject_new_descriptor(call, NULL, argument_has_flag(type, "CLOEXEC", SOCK_CLOEXEC));
    bool is_stream = span_find(type, "SOCK_STREAM") ||
                     (argument_number(type) & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_STREAM;

    if (is_internet(argument_at(call->arguments, 0)) && is_stream && !span_find(protocol, "SCTP") &&
        argument_number(protocol) != IPPROTO_SCTP)
        make_tcp(call->task, description);
}

void act_bind(struct call *call)
{
    if (call->subject && call->subject->tcp)
        parse_socket_address(call, &call->subject->tcp->local);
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
    struct tcp_socket *tcp = call->subject ? call->subject->tcp : NULL;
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

    if (!call->subject || !call->subject->tcp || !asks_for_error || !span_starts(outcome, "["))
        return;
    if (span_starts(outcome, "[0]"))
        call->subject->tcp->established |= call->subject->tcp->role && !call->subject->tcp->failed;
    else
        fail_connect(call, call->subject->tcp);
}

void act_accept(struct call *call)
{
    struct tcp_socket *listener = call->subject ? call->subject->tcp : NULL;
    struct description *description =
        subject_new_descriptor(call, NULL, span_find(call->arguments, "CLOEXEC") != NULL);

    if (!listener && !description->tcp && !is_internet(span_after(call->arguments, "sa_family=")))
        return;

    struct tcp_socket *tcp = make_tcp(call->task, description);
    if (listener && !known(tcp->local.port))
        tcp->local = listener->local;
    parse_socket_address(call, &tcp->remote);
    tcp->role = "server";
    tcp->established = true;
    value_add(&call->process->counters.net.accepts, 1);
}

static void list_flow(const struct tcp_socket *tcp)
{
    bool server = tcp->role ? strcmp(tcp->role, "server") == 0
                            : port_seems_server(tcp->local.port, tcp->remote.port);
    struct profile *profile = tcp->trace->profile;
    struct flow_row *flow =
        profile_flows(profile, &(struct flow_row){
                                   .node = tcp->trace->node,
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
    table_bound(&profile->flows);
}

void tcp_socket_finish(struct tcp_socket *tcp)
{
    if (tcp->established || tcp->failed)
        list_flow(tcp);
    free(tcp);
}
