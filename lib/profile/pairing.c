#include "lib/profile/pairing.h"

#include <stdlib.h>
#include <string.h>

#include "lib/profile/profile.h"
#include "lib/util/address.h"
#include "lib/util/alloc.h"
#include "lib/util/buffer.h"
#include "lib/util/text.h"

enum {
    MAX_EXCESS = 8, /* times the rows that a profile keeps */
    LIGHT_FLOW_BYTES = 1 << 20,
};

/* Some flows of one role. */
struct flow_list {
    struct flow_row **flows;
    size_t count;
};

/* Who owns one end of a connection. What is not certain is null. */
struct owner {
    const char *node;
    const char *launch;
    int64_t rank;
};

static bool is_client(const struct flow_row *flow)
{
    return text_equal(flow->role, "client");
}

static bool can_pair(const struct flow_row *flow)
{
    return flow->role && flow->local && flow->remote && flow->traffic.connections > 0;
}

/* Every node has a 127.0.0.1, and often the same bridge address: those flows pair within it. */
static const char *scope_of(const struct flow_row *flow)
{
    bool on_node = text_equal(flow->local, flow->remote) || address_is_loopback(flow->remote) ||
                   address_is_loopback(flow->local);

    return on_node ? flow->node : NULL;
}

/* The flows between one client address and one server address. */
struct address_pair {
    char *name;
    struct flow_list ends; /* of both roles */
    size_t room, clients;
    UT_hash_handle hh;
};

static void name_address_pair(const struct flow_row *flow, struct buffer *name)
{
    const char *scope = scope_of(flow);
    const char *pieces[] = {is_client(flow) ? flow->local : flow->remote,
                            is_client(flow) ? flow->remote : flow->local, scope};

    buffer_set_length(name, 0);
    for (size_t i = 0; i < ARRAY_SIZE(pieces) && pieces[i]; i++)
        buffer_append(name, pieces[i], strlen(pieces[i]) + 1);
}

static void add_to_pair(struct address_pair *pair, struct flow_row *flow)
{
    if (pair->ends.count == pair->room) {
        pair->room = 2 * pair->room + 2;
        pair->ends.flows = xreallocarray(pair->ends.flows, pair->room, sizeof(void *));
    }
    pair->ends.flows[pair->ends.count++] = flow;
    pair->clients += is_client(flow);
}

static struct address_pair *group_by_addresses(const struct table *flows)
{
    struct address_pair *pairs = NULL, *pair;
    struct buffer name = {0};

    TABLE_FOR_EACH (struct flow_row, flow, flows) {
        if (!can_pair(flow))
            continue;
        name_address_pair(flow, &name);
        HASH_FIND(hh, pairs, name.data, name.length, pair);
        if (!pair) {
            size_t length = name.length;

            pair = xcalloc(1, sizeof *pair);
            pair->name = buffer_take(&name);
            HASH_ADD_KEYPTR(hh, pairs, pair->name, length, pair);
        }
        add_to_pair(pair, flow);
    }
    buffer_free(&name);
    return pairs;
}

/* With `by_port` a channel is one port of an address pair, and without it all its ports. */
static int compare_channels(const struct flow_row *a, const struct flow_row *b, bool by_port)
{
    return by_port ? value_compare(a->port, b->port) : 0;
}

/* By channel, each channel's clients before its servers. */
static int compare_ends(const void *first, const void *second, void *by_port)
{
    const struct flow_row *a = *(void *const *)first, *b = *(void *const *)second;
    int order = compare_channels(a, b, *(bool *)by_port);

    return order ? order : is_client(b) - is_client(a);
}

static bool has_launch(struct flow_list list, const char *launch)
{
    for (size_t i = 0; i < list.count; i++)
        if (text_equal(list.flows[i]->launch, launch))
            return true;
    return false;
}

/* The flows' common owner. Launches reuse ports, so those of `launch` count first. */
static struct owner common_owner(struct flow_list list, const char *launch)
{
    bool only_launch = launch && has_launch(list, launch);
    struct owner owner = {0};
    bool first = true;

    for (size_t i = 0; i < list.count; i++) {
        const struct flow_row *flow = list.flows[i];

        if (only_launch && !text_equal(flow->launch, launch))
            continue;
        if (first)
            owner = (struct owner){flow->node, flow->launch, flow->rank};
        if (!text_equal(owner.node, flow->node))
            owner.node = NULL;
        if (owner.rank != flow->rank || !text_equal(owner.launch, flow->launch))
            owner = (struct owner){owner.node, NULL, NONE};
        first = false;
    }
    return owner;
}

static void add_link(struct table *links, struct owner from, struct owner to, int64_t bytes)
{
    if (bytes <= 0)
        return;
    struct link_row *link = table_row(links, &(struct link_row){
                                                 .from_launch = from.launch,
                                                 .from_rank = from.rank,
                                                 .from_node = from.node,
                                                 .to_launch = to.launch,
                                                 .to_rank = to.rank,
                                                 .to_node = to.node,
                                                 .transport = "tcp",
                                             });
    value_add(&link->bytes, bytes);
}

static void add_links(struct table *links, struct flow_list counted, struct flow_list peers)
{
    for (size_t i = 0; i < counted.count; i++) {
        const struct flow_row *flow = counted.flows[i];
        struct owner self = {flow->node, flow->launch, flow->rank};
        struct owner peer = common_owner(peers, flow->launch);

        add_link(links, self, peer, flow->traffic.tx_bytes);
        add_link(links, peer, self, flow->traffic.rx_bytes);
    }
}

static struct traffic traffic_of(struct flow_list list)
{
    struct traffic total;

    record_init(traffic_columns, &total);
    for (size_t i = 0; i < list.count; i++)
        record_merge(traffic_columns, &total, &list.flows[i]->traffic);
    return total;
}

static int64_t subtract(int64_t total, int64_t part)
{
    return known(total) ? or_zero(total - or_zero(part)) : NONE;
}

/* Connections that the servers accepted beyond the clients' came from elsewhere, and stay. */
static struct flow_row *unpaired_remainder(struct table *flows, struct flow_list servers,
                                           const struct traffic *sent)
{
    struct traffic served = traffic_of(servers);

    if (served.connections <= sent->connections)
        return NULL;

    struct owner owner = common_owner(servers, NULL);
    struct flow_row *rest = table_copy_row(flows, servers.flows[0]);
    text_set(&rest->launch, owner.launch);
    rest->rank = owner.rank;
    for (size_t i = 1; i < servers.count; i++)
        if (servers.flows[i]->port != rest->port)
            rest->port = NONE;
    rest->traffic = served;
    rest->traffic.connections -= sent->connections;
    rest->traffic.tx_bytes = subtract(served.tx_bytes, sent->rx_bytes);
    rest->traffic.rx_bytes = subtract(served.rx_bytes, sent->tx_bytes);
    rest->traffic.retransmits = served.retransmits == 0 ? 0 : NONE;
    return rest;
}

static void pair_channel(struct table *flows, struct table *links, struct flow_list channel)
{
    struct flow_list clients = {channel.flows, 0};

    while (clients.count < channel.count && is_client(channel.flows[clients.count]))
        clients.count++;
    struct flow_list servers = {channel.flows + clients.count, channel.count - clients.count};
    if (clients.count == 0 || servers.count == 0)
        return;

    /* Links normally come from the clients' counts, which cannot tell apart several servers on one
     * port. If a single client made all their connections, the servers' own counts can. */
    struct traffic sent = traffic_of(clients);
    if (clients.count == 1 && servers.count > 1 &&
        sent.connections == traffic_of(servers).connections)
        add_links(links, servers, clients);
    else
        add_links(links, clients, servers);

    struct flow_row *rest = unpaired_remainder(flows, servers, &sent);
    for (size_t i = 0; i < channel.count; i++)
        table_remove(flows, channel.flows[i]);
    if (rest)
        table_insert(flows, rest);
}

/* With `by_port`, channels whose port is known; without, those where a flow has lost its port. */
static void pair_by_channel(struct table *flows, struct table *links, struct flow_list ends,
                            bool by_port)
{
    struct flow_row **sorted = ends.flows;

    qsort_r(sorted, ends.count, sizeof(void *), compare_ends, &by_port);
    for (size_t first = 0, end = 0; first < ends.count; first = end) {
        bool lost_port = false;

        while (end < ends.count && compare_channels(sorted[first], sorted[end], by_port) == 0)
            lost_port |= !known(sorted[end++]->port);
        if (lost_port != by_port)
            pair_channel(flows, links, (struct flow_list){sorted + first, end - first});
    }
}

static void pair_channels(struct table *flows, struct table *links, bool by_port)
{
    struct address_pair *pairs = group_by_addresses(flows), *pair = pairs;

    HASH_CLEAR(hh, pairs);
    for (struct address_pair *next; pair; pair = next) {
        next = pair->hh.next;
        if (pair->clients > 0 && pair->clients < pair->ends.count)
            pair_by_channel(flows, links, pair->ends, by_port);
        free(pair->ends.flows);
        free(pair->name);
        free(pair);
    }
}

void pairing_make_links(struct profile *profile)
{
    struct table links = {.spec = profile->links.spec};

    pair_channels(&profile->flows, &links, true);
    pair_channels(&profile->flows, &links, false);
    groups_rekey(profile, &links);
    table_merge(&profile->links, &links);
}

static bool is_light_client(const struct flow_row *flow)
{
    const struct traffic *traffic = &flow->traffic;

    return can_pair(flow) && is_client(flow) && traffic->failed_connects <= 0 &&
           value_sum(traffic->tx_bytes, traffic->rx_bytes) < LIGHT_FLOW_BYTES;
}

static void coarsen_flow(void *flow, const void *spec)
{
    ((const struct table_spec *)spec)->coarsen(flow);
}

void pairing_sum_flows_within_node(struct profile *part)
{
    struct table *flows = &part->flows;
    size_t share = MAX_EXCESS * flows->spec->limit / (size_t)value_max(part->job.node_count, 1);
    size_t count = 0;

    if (table_count(flows) <= share)
        return;

    void **within = xcalloc(table_count(flows), sizeof *within);
    TABLE_FOR_EACH (struct flow_row, flow, flows)
        if (is_light_client(flow) && scope_of(flow))
            within[count++] = flow;
    if (count > share) {
        table_move_rows(flows, within, count, coarsen_flow, flows->spec);
        flows->lossy = true;
    }
    free(within);
}

void pairing_list_endpoints(struct profile *profile)
{
    table_clear(&profile->endpoints);
    TABLE_FOR_EACH (const struct flow_row, flow, &profile->flows) {
        if (flow->infrastructure > 0 && !flow->row.other)
            continue;

        struct endpoint_row *endpoint = table_new_row(&profile->endpoints);
        endpoint->row.other = flow->row.other;
        endpoint->row.folded_rows = flow->row.folded_rows;
        endpoint->port = flow->port;
        endpoint->traffic = flow->traffic;
        text_set(&endpoint->role, flow->role);
        endpoint->local = address_with_port(flow->local, is_client(flow) ? NONE : flow->port);
        endpoint->remote = address_with_port(flow->remote, is_client(flow) ? flow->port : NONE);
        table_insert(&profile->endpoints, endpoint);
    }
    if (!table_other(&profile->flows))
        return;
    words_add(
        &profile->quality.blind_spots,
        "There were too many TCP peers to pair them all: links and endpoints are incomplete.");
    TABLE_FOR_EACH (struct row, link, &profile->links)
        link->lower_bound = true;
}
