/* Flows and connections from BCC rows.
 *
 * Up to three tools report one connection, so a flow has as many as the tool that saw most. tcplife
 * and tcpretrans do not say which end listened; their rows wait for the other logs to say so. */
#include <stdlib.h>

#include "lib/import/bcc/node.h"
#include "lib/import/origin.h"
#include "lib/import/ports.h"
#include "lib/util/address.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

enum {
    MAX_WAITING_ROWS = 1 << 14,
    ROWS_AT_A_TIME = 256,
};

struct bcc_peers {
    struct table flows[BCC_TOOL_COUNT];
    struct bcc_row *waiting;
    size_t waiting_count;
};

struct bcc_peers *bcc_peers_create(void)
{
    struct bcc_peers *peers = xcalloc(1, sizeof *peers);

    for (int tool = 0; tool < BCC_TOOL_COUNT; tool++)
        peers->flows[tool].spec = &flows_spec;
    return peers;
}

void bcc_peers_destroy(struct bcc_peers *peers)
{
    for (int tool = 0; tool < BCC_TOOL_COUNT; tool++)
        table_clear(&peers->flows[tool]);
    free(peers->waiting);
    free(peers);
}

static struct flow_row flow_key(const struct bcc_node *node, const struct bcc_row *row, bool server)
{
    return (struct flow_row){
        .node = node->name,
        .launch = origin_launch(node->rank),
        .rank = node->rank,
        .role = server ? "server" : "client",
        .local = row->local.address,
        .remote = row->remote.address,
        .port = server ? row->local.port : row->remote.port,
    };
}

static bool is_server(const struct bcc_node *node, const struct bcc_row *row)
{
    struct flow_row as_server = flow_key(node, row, true), as_client = flow_key(node, row, false);
    const struct table *flows = node->peers->flows;

    if (row->tool != BCC_LIFE && row->tool != BCC_RETRANS)
        return row->tool == BCC_ACCEPT;
    if (table_find(&flows[BCC_ACCEPT], &as_server))
        return true;
    if (table_find(&flows[BCC_CONNECT], &as_client) || table_find(&flows[BCC_CONNLAT], &as_client))
        return false;
    return port_seems_server(row->local.port, row->remote.port);
}

static void add_flow(const struct bcc_node *node, struct table *flows, const struct bcc_row *row)
{
    struct flow_row key = flow_key(node, row, is_server(node, row));
    struct traffic *traffic = &((struct flow_row *)table_row(flows, &key))->traffic;

    value_add(row->tool == BCC_RETRANS ? &traffic->retransmits : &traffic->connections,
              row->events);
    value_add(&traffic->tx_bytes, row->tx_bytes);
    value_add(&traffic->rx_bytes, row->rx_bytes);
    if (row->tool == BCC_CONNLAT)
        value_add(&traffic->connect_us, row->duration_ns / 1000);
    table_bound(flows);
}

/* The tools' clocks differ, so the ends alone identify a connection. */
static void add_connection(struct bcc_node *node, const struct bcc_row *row)
{
    char *local = address_with_port(row->local.address, row->local.port);
    char *remote = address_with_port(row->remote.address, row->remote.port);
    struct connection_row *connection = profile_connections(
        node->profile, &(struct connection_row){
                           .node = node->name, .local = local, .remote = remote, .start_us = NONE});

    connection->rank = node->rank;
    text_set(&connection->launch, origin_launch(node->rank));
    value_add(&connection->tx_bytes, row->tx_bytes);
    value_add(&connection->rx_bytes, row->rx_bytes);
    if (row->named && strlen(row->comm) >= strlen(connection->comm ?: "")) {
        connection->pid = row->pid;
        text_set(&connection->comm, row->comm);
    }
    if (row->tool == BCC_RETRANS) {
        value_add(&connection->retransmits, row->events);
    } else if (row->tool == BCC_LIFE) {
        connection->open = false;
        connection->lifetime_ns = value_max(connection->lifetime_ns, row->duration_ns);
    } else {
        text_set(&connection->role, row->tool == BCC_ACCEPT ? "server" : "client");
        connection->connect_latency_ns =
            value_max(connection->connect_latency_ns, row->duration_ns);
    }
    table_bound(&node->profile->connections);
    free(local);
    free(remote);
}

static void flush_waiting(const struct bcc_node *node, struct table flows[BCC_TOOL_COUNT])
{
    for (size_t i = 0; i < node->peers->waiting_count; i++)
        add_flow(node, &flows[node->peers->waiting[i].tool], &node->peers->waiting[i]);
}

void bcc_peers_add(struct bcc_node *node, const struct bcc_row *row)
{
    struct bcc_peers *peers = node->peers;

    if (row->local.port > 0 && row->remote.port > 0)
        add_connection(node, row);
    if (row->tool != BCC_LIFE && row->tool != BCC_RETRANS) {
        add_flow(node, &peers->flows[row->tool], row);
        return;
    }
    if (peers->waiting_count == MAX_WAITING_ROWS) {
        flush_waiting(node, peers->flows);
        peers->waiting_count = 0;
    }
    if (peers->waiting_count % ROWS_AT_A_TIME == 0)
        peers->waiting = xreallocarray(peers->waiting, peers->waiting_count + ROWS_AT_A_TIME,
                                       sizeof *peers->waiting);
    peers->waiting[peers->waiting_count++] = *row;
}

/* One tool's part of a connection may have been folded before another's arrived. */
static void mark_incomplete_connections(const struct bcc_node *node, struct table *connections)
{
    if (connections->lossy && node->tools[BCC_RETRANS])
        TABLE_FOR_EACH (struct row, row, connections)
            row->lower_bound = !row->other;
}

void bcc_peers_flush(const struct bcc_node *node, struct profile *profile)
{
    struct table by_tool[BCC_TOOL_COUNT];

    for (int tool = 0; tool < BCC_TOOL_COUNT; tool++) {
        by_tool[tool] = (struct table){.spec = &flows_spec};
        table_copy(&by_tool[tool], &node->peers->flows[tool]);
    }
    flush_waiting(node, by_tool);
    mark_incomplete_connections(node, &profile->connections);

    for (int tool = 0; tool < BCC_TOOL_COUNT; tool++) {
        TABLE_FOR_EACH (struct flow_row, seen, &by_tool[tool]) {
            struct traffic *traffic = &profile_flows(profile, seen)->traffic;
            int64_t connections = value_max(traffic->connections, seen->traffic.connections);

            record_merge(traffic_columns, traffic, &seen->traffic);
            traffic->connections = connections;
        }
        table_clear(&by_tool[tool]);
    }
}
