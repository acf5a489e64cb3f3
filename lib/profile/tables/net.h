/* Who talked to whom. A source records `flows` and `connections`; pairing.c turns the flows into
 * `links` and `endpoints`. Addresses are written by lib/util/address.h, so that ends compare. */
#pragma once

#include "lib/profile/table.h"

// clang-format off
#define INFRASTRUCTURE_MEANING "One end is Slurm, its PMIx server, a launcher or dcprof."

#define NET_COUNTER_COLUMNS(X) \
    X(INT, tcp_tx_bytes, SUM, "B", "TCP payload sent, without retransmissions.") \
    X(INT, tcp_rx_bytes, SUM, "B", "TCP payload received.") \
    X(INT, accepts, SUM, "", "Connections that a listening socket took.") \
    X(INT, connects, SUM, "", "Connections attempted.") \
    X(INT, failed_connects, SUM, "", "Attempts that were refused, timed out or given up.") \
    X(INT, infrastructure_connects, SUM, "", "Attempts by or to Slurm, a launcher or dcprof.") \
    X(INT, closes, SUM, "", "Established connections that ended.") \
    X(INT, open_connections, SUM, "", "Established connections that had not ended.") \
    X(INT, retransmits, SUM, "", "Segments sent again.") \
    X(INT, tcp_events, SUM, "", "Accepts, connects, timed handshakes, closes and retransmits.") \
    X(INT, ipv6_events, SUM, "", "Those of them on IPv6.") \
    X(HISTOGRAM, connect_latency_ns, SUM, "ns", "From connect to the handshake's end.") \
    X(HISTOGRAM, lifetime_ns, SUM, "ns", "Of the connections that ended.")

#define TRAFFIC_COLUMNS(X) \
    X(INT, connections, SUM, "", "Connections established.") \
    X(INT, failed_connects, SUM, "", "Attempts that failed.") \
    X(INT, tx_bytes, SUM, "B", "Payload sent from this end.") \
    X(INT, rx_bytes, SUM, "B", "Payload received at this end.") \
    X(INT, retransmits, SUM, "", "Segments that this end sent again.") \
    X(SECONDS, connect, SUM, "s", "Time in handshakes, failed ones too.")

#define FLOW_COLUMNS(X) \
    X(NODE, node, KEY, "", "The node at this end.") \
    X(TEXT, launch, KEY, "", "The launch at this end.") \
    X(RANK, rank, KEY, "", "The rank at this end.") \
    X(CHOICE, role, KEY, "client|server", "Whether this end connected or accepted.") \
    X(TEXT, local, KEY, "", "This end's address, without a port.") \
    X(TEXT, remote, KEY, "", "The other end's.") \
    X(INT, port, KEY, "", "The server's port; null where light flows were summed.") \
    X(BOOL, infrastructure, KEY, "", INFRASTRUCTURE_MEANING) \
    X(INLINE, traffic, traffic, "", "")

#define LINK_COLUMNS(X) \
    X(TEXT, from_launch, KEY, "", "The sender's launch.") \
    X(RANK, from_rank, KEY, "", "The sender; null where only its node is known.") \
    X(TEXT, to_launch, KEY, "", "The receiver's launch.") \
    X(RANK, to_rank, KEY, "", "The receiver; null where only its node is known.") \
    X(NODE, from_node, KEY, "", "The sender's node.") \
    X(NODE, to_node, KEY, "", "The receiver's node.") \
    X(CHOICE, transport, KEY, "tcp|cma", "cma is a copy between two processes on a node.") \
    X(INT, bytes, SUM, "B", "Payload.")

#define ENDPOINT_COLUMNS(X) \
    X(TEXT, remote, KEY, "", "The peer: address and port of a server, address of a client.") \
    X(CHOICE, role, KEY, "client|server", "The job's role.") \
    X(INT, port, KEY, "", "The server's port.") \
    X(TEXT, local, SAME, "", "The job's address; null if it used several.") \
    X(INLINE, traffic, traffic, "", "")

#define CONNECTION_COLUMNS(X) \
    X(NODE, node, KEY, "", "The node at this end.") \
    X(TEXT, local, KEY, "", "This end's address and port.") \
    X(TEXT, remote, KEY, "", "The other end's.") \
    X(TIME, start, KEY, "s", "When it began.") \
    X(CHOICE, role, SAME, "client|server", "Whether this end connected or accepted.") \
    X(INT, pid, SAME, "", "The process at this end.") \
    X(TEXT, comm, SAME, "", "Its command name.") \
    X(TEXT, launch, SAME, "", "Its launch.") \
    X(RANK, rank, SAME, "", "Its rank.") \
    X(BOOL, infrastructure, MIN, "", INFRASTRUCTURE_MEANING) \
    X(BOOL, open, MAX, "", "It had not ended.") \
    X(INT, tx_bytes, SUM, "B", "Payload sent from this end.") \
    X(INT, rx_bytes, SUM, "B", "Payload received at this end.") \
    X(INT, retransmits, SUM, "", "Segments sent again.") \
    X(INT, packets, SUM, "", "Packets both ways, in an imported capture.") \
    X(INT, connect_latency_ns, MAX, "ns", "Its handshake.") \
    X(INT, lifetime_ns, MAX, "ns", "How long it lasted, or has so far.")
// clang-format on

DECLARE_RECORD(net_counters, NET_COUNTER_COLUMNS);
DECLARE_RECORD(traffic, TRAFFIC_COLUMNS);
DECLARE_ROW(flow_row, FLOW_COLUMNS);
DECLARE_ROW(link_row, LINK_COLUMNS);
DECLARE_ROW(endpoint_row, ENDPOINT_COLUMNS);
DECLARE_ROW(connection_row, CONNECTION_COLUMNS);

#define NET_TABLES(X)              \
    X(links, link_row)             \
    X(endpoints, endpoint_row)     \
    X(connections, connection_row) \
    X(flows, flow_row)
