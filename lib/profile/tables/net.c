#include "lib/profile/profile.h"
#include "lib/util/text.h"

DEFINE_RECORD(net_counters, NET_COUNTER_COLUMNS);
DEFINE_RECORD(traffic, TRAFFIC_COLUMNS);
DEFINE_RECORD(flow_row, FLOW_COLUMNS);
DEFINE_RECORD(link_row, LINK_COLUMNS);
DEFINE_RECORD(endpoint_row, ENDPOINT_COLUMNS);
DEFINE_RECORD(connection_row, CONNECTION_COLUMNS);

/* A handshake or a retransmission counts as one full packet. */
enum {
    EVENT_BYTES = 1500
};

static double traffic_weight(const struct traffic *traffic)
{
    int64_t attempts = value_sum(traffic->connections, traffic->failed_connects);

    return (double)value_sum(traffic->tx_bytes, traffic->rx_bytes) +
           EVENT_BYTES * (double)value_sum(attempts, traffic->retransmits);
}

static double flow_weight(const void *row)
{
    return traffic_weight(&((const struct flow_row *)row)->traffic);
}

static double endpoint_weight(const void *row)
{
    return traffic_weight(&((const struct endpoint_row *)row)->traffic);
}

static double link_weight(const void *row)
{
    return (double)((const struct link_row *)row)->bytes;
}

static double connection_weight(const void *row)
{
    const struct connection_row *connection = row;

    return (double)value_sum(connection->tx_bytes, connection->rx_bytes) +
           EVENT_BYTES * (double)or_zero(connection->retransmits);
}

static void flow_by_address_only(void *row)
{
    struct flow_row *flow = row;

    text_set(&flow->launch, NULL);
    flow->rank = flow->port = NONE;
}

static void link_by_node_only(void *row)
{
    struct link_row *link = row;

    text_set(&link->from_launch, NULL);
    text_set(&link->to_launch, NULL);
    link->from_rank = link->to_rank = NONE;
}

const struct table_spec links_spec = {
    .name = "links",
    .description = "Bytes from one rank of the job to another; light links only by node.",
    ROWS_OF(link_row),
    .limit = 16384,
    .part_limit = 4096,
    .weight = link_weight,
    .coarsen = link_by_node_only,
    .grouping = GROUPED_AS_ROWS,
};

const struct table_spec endpoints_spec = {
    .name = "endpoints",
    .description =
        "Peers outside the profile, other than its infrastructure, summed over its nodes.",
    ROWS_OF(endpoint_row),
    .limit = 256,
    .weight = endpoint_weight,
    .heaviest_first = true,
    .derived = true,
};

const struct table_spec connections_spec = {
    .name = "connections",
    .description = "The heaviest single connections. One within the job has a row for each end.",
    ROWS_OF(connection_row),
    .limit = 2048,
    .part_limit = 64,
    .weight = connection_weight,
    .heaviest_first = true,
    .keys_never_recur = true,
};

const struct table_spec flows_spec = {
    .name = "flows",
    .description = "Connection ends whose other end is not in this profile, kept to join steps.",
    ROWS_OF(flow_row),
    .limit = 8192,
    .part_limit = 8192,
    .weight = flow_weight,
    .coarsen = flow_by_address_only,
    .keys_never_recur = true,
};
