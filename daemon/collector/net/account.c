#include "daemon/collector/net/account.h"

#include "daemon/collector/ktime.h"
#include "daemon/collector/net/infrastructure.h"
#include "lib/util/address.h"
#include "lib/util/text.h"

struct ends {
    char local[INET6_ADDRSTRLEN], remote[INET6_ADDRSTRLEN];
};

static struct ends ends_of(const struct connection *connection)
{
    int family = connection->ipv6 ? AF_INET6 : AF_INET;
    struct ends ends;

    address_format(family, connection->local, ends.local);
    address_format(family, connection->remote, ends.remote);
    return ends;
}

static const char *role_of(const struct connection *connection)
{
    return connection->is_client ? "client" : "server";
}

static int64_t ns_since_start(const struct connection *connection, uint64_t time_ns)
{
    return connection->start_ns && time_ns >= connection->start_ns
               ? (int64_t)(time_ns - connection->start_ns)
               : NONE;
}

static int64_t handshake_ns(const struct connection *connection)
{
    return connection->is_client ? ns_since_start(connection, connection->established_ns) : NONE;
}

/* A change is negative when it corrects an earlier scan. The row that had those bytes may have been
 * merged into `other` since, so stop at 0: a negative count would mean "not measured". */
static void add_bytes(int64_t *total, int64_t change)
{
    *total = or_zero(or_zero(*total) + change);
}

static void add_counters(struct net_counters *net, const __s64 change[TCP_FIGURES], bool ipv6)
{
    int64_t events = change[TCP_CONNECTS] + change[TCP_HANDSHAKES] + change[TCP_ACCEPTS] +
                     change[TCP_CLOSES] + change[TCP_RETRANSMITS];

    add_bytes(&net->tcp_tx_bytes, change[TCP_TX_BYTES]);
    add_bytes(&net->tcp_rx_bytes, change[TCP_RX_BYTES]);
    net->accepts += change[TCP_ACCEPTS];
    net->connects += change[TCP_CONNECTS];
    net->failed_connects += change[TCP_FAILURES];
    net->closes += change[TCP_CLOSES];
    net->retransmits += change[TCP_RETRANSMITS];
    net->tcp_events += events;
    net->ipv6_events += ipv6 ? events : 0;
}

static void add_traffic(struct traffic *traffic, const __s64 change[TCP_FIGURES])
{
    value_add(&traffic->connections, change[TCP_HANDSHAKES] + change[TCP_ACCEPTS]);
    value_add(&traffic->failed_connects, change[TCP_FAILURES]);
    add_bytes(&traffic->tx_bytes, change[TCP_TX_BYTES]);
    add_bytes(&traffic->rx_bytes, change[TCP_RX_BYTES]);
    value_add(&traffic->retransmits, change[TCP_RETRANSMITS]);
}

static void add_flow(struct step *step, const struct process *process,
                     const struct connection_event *event)
{
    const struct connection *connection = &event->connection;
    struct ends ends = ends_of(connection);
    struct flow_row key = {
        .node = step->request.node,
        .launch = process->rank ? process->rank->key.launch : NULL,
        .rank = process->rank ? process->rank->key.number : NONE,
        .role = role_of(connection),
        .local = ends.local,
        .remote = ends.remote,
        .port = connection->is_client ? connection->remote_port : connection->local_port,
        .infrastructure = is_infrastructure(step, process, connection),
    };
    struct traffic *traffic = &profile_flows(step->profile, &key)->traffic;

    add_traffic(traffic, event->change);
    if (event->change[TCP_HANDSHAKES] && known(handshake_ns(connection)))
        value_add(&traffic->connect_us, handshake_ns(connection) / 1000);
    if (event->change[TCP_FAILURES])
        value_add(&traffic->connect_us, ns_since_start(connection, connection->end_ns) / 1000);
    table_bound(&step->profile->flows);
}

static void list_connection(struct table *table, const struct step *step,
                            const struct process *process, const struct connection *connection)
{
    struct connection_row *row = table_new_row(table);
    struct ends ends = ends_of(connection);

    text_set(&row->node, step->request.node);
    row->local = address_with_port(ends.local, connection->local_port);
    row->remote = address_with_port(ends.remote, connection->remote_port);
    row->start_us = connection->start_ns ? wall_us_of_ktime(connection->start_ns) : NONE;
    text_set(&row->role, role_of(connection));
    row->pid = process->pid;
    text_set(&row->comm, process->comm[0] ? process->comm : NULL);
    if (process->rank) {
        text_set(&row->launch, process->rank->key.launch);
        row->rank = process->rank->key.number;
    }
    row->infrastructure = is_infrastructure(step, process, connection);
    row->open = !connection->end_ns;
    row->tx_bytes = connection->figures[TCP_TX_BYTES];
    row->rx_bytes = connection->figures[TCP_RX_BYTES];
    row->retransmits = connection->figures[TCP_RETRANSMITS];
    row->connect_latency_ns = handshake_ns(connection);
    row->lifetime_ns = ns_since_start(connection, row->open ? ktime_now_ns() : connection->end_ns);
    table_insert(table, row);
    if (table_count(table) > 4 * table->spec->part_limit)
        table_trim(table, table->spec->part_limit);
}

static bool any_change_from(enum tcp_figure first, const __s64 change[TCP_FIGURES])
{
    for (int i = first; i < TCP_FIGURES; i++)
        if (change[i])
            return true;
    return false;
}

void net_account(struct step *step, const struct connection_event *event)
{
    const struct connection *connection = &event->connection;

    if (!any_change_from(TCP_CONNECTS, event->change))
        return;

    struct process *process = step_process(step, connection->header.process);
    struct net_counters *net = &process->counters.net;
    add_counters(net, event->change, connection->ipv6);
    if (is_infrastructure(step, process, connection))
        net->infrastructure_connects += event->change[TCP_CONNECTS];
    if (any_change_from(TCP_HANDSHAKES, event->change)) /* an attempt alone is no traffic yet */
        add_flow(step, process, event);
    if (event->change[TCP_HANDSHAKES])
        histogram_add(&net->connect_latency_ns, handshake_ns(connection));
    if (event->change[TCP_CLOSES]) {
        histogram_add(&net->lifetime_ns, ns_since_start(connection, connection->end_ns));
        list_connection(&step->profile->connections, step, process, connection);
    }
}

void net_account_spill(struct step *step, const __s64 change[TCP_FIGURES], bool ipv6)
{
    if (!any_change_from(TCP_CONNECTS, change))
        return;
    add_counters(&step->remainder->counters.net, change, ipv6);
    add_traffic(&profile_flows(step->profile, &(struct flow_row){.row.other = true})->traffic,
                change);
}

void net_account_open(struct step *step, const struct connection *connection, struct table *open)
{
    if (connection->end_ns ||
        !(connection->figures[TCP_HANDSHAKES] || connection->figures[TCP_ACCEPTS]))
        return;

    struct process *process = step_process(step, connection->header.process);
    process->counters.net.open_connections++;
    list_connection(open, step, process, connection);
}
