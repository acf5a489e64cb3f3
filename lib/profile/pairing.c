#include "lib/profile/pairing.h"

#include <stdlib.h>
#include <string.h>

#include "lib/profile/profile.h"
#include "lib/util/address.h"
#include "lib/util/alloc.h"
#include "lib/util/buffer.h"
#include "lib/util/text.h"

enum {
    HOPELESS_EXCESS = 8, /* times the rows that a profile keeps */
    LIGHT_FLOW_BYTES = 1 << 20,
};

/* Some flows of one role. */
struct side {
    struct flow_row **flows;
    size_t count;
};

/* Who is at one end, as far as that is certain. */
struct party {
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
struct route {
    char *name;
    struct side ends; /* of both roles */
    size_t room, clients;
    UT_hash_handle hh;
};

static void name_route(const struct flow_row *flow, struct buffer *name)
{
    const char *scope = scope_of(flow);
    const char *pieces[] = {is_client(flow) ? flow->local : flow->remote,
                            is_client(flow) ? flow->remote : flow->local, scope};

    buffer_set_length(name, 0);
    for (size_t i = 0; i < ARRAY_SIZE(pieces) && pieces[i]; i++)
        buffer_append(name, pieces[i], strlen(pieces[i]) + 1);
}

static void add_to_route(struct route *route, struct flow_row *flow)
{
    if (route->ends.count == route->room) {
        route->room = 2 * route->room + 2;
        route->ends.flows = xreallocarray(route->ends.flows, route->room, sizeof(void *));
    }
    route->ends.flows[route->ends.count++] = flow;
    route->clients += is_client(flow);
}

static struct route *find_routes(const struct table *flows)
{
    struct route *routes = NULL, *route;
    struct buffer name = {0};

    TABLE_FOR_EACH (struct flow_row, flow, flows) {
        if (!can_pair(flow))
            continue;
        name_route(flow, &name);
        HASH_FIND(hh, routes, name.data, name.length, route);
        if (!route) {
            size_t length = name.length;

            route = xcalloc(1, sizeof *route);
            route->name = buffer_take(&name);
            HASH_ADD_KEYPTR(hh, routes, route->name, length, route);
        }
        add_to_route(route, flow);
    }
    buffer_free(&name);
    return routes;
}

/* With `by_port` a channel is a port of a route, and without it the whole route. */
static int compare_channels(const struct flow_row *a, const struct flow_row *b, bool by_port)
{
    return by_port ? (a->port > b->port) - (a->port < b->port) : 0;
}

/* By channel, each channel's clients before its servers. */
static int compare_ends(const void *first, const void *second, void *by_port)
{
    const struct flow_row *a = *(void *const *)first, *b = *(void *const *)second;
    int order = compare_channels(a, b, *(bool *)by_port);

    return order ? order : is_client(b) - is_client(a);
}

static bool has_launch(struct side side, const char *launch)
{
    for (size_t i = 0; i < side.count; i++)
        if (text_equal(side.flows[i]->launch, launch))
            return true;
    return false;
}

/* What the side's flows have in common. Launches reuse ports, so those of `launch` count first. */
static struct party party_of(struct side side, const char *launch)
{
    bool only_launch = launch && has_launch(side, launch);
    struct party party = {0};
    bool first = true;

    for (size_t i = 0; i < side.count; i++) {
        const struct flow_row *flow = side.flows[i];

        if (only_launch && !text_equal(flow->launch, launch))
            continue;
        if (first)
            party = (struct party){flow->node, flow->launch, flow->rank};
        if (!text_equal(party.node, flow->node))
            party.node = NULL;
        if (party.rank != flow->rank || !text_equal(party.launch, flow->launch))
            party = (struct party){party.node, NULL, NONE};
        first = false;
    }
    return party;
}

static void add_link(struct table *links, struct party from, struct party to, int64_t bytes)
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

static void add_links(struct table *links, struct side counted, struct side peers)
{
    for (size_t i = 0; i < counted.count; i++) {
        const struct flow_row *flow = counted.flows[i];
        struct party self = {flow->node, flow->launch, flow->rank};
        struct party peer = party_of(peers, flow->launch);

        add_link(links, self, peer, flow->traffic.tx_bytes);
        add_link(links, peer, self, flow->traffic.rx_bytes);
    }
}

static struct traffic traffic_of(struct side side)
{
    struct traffic total;

    record_init(traffic_columns, &total);
    for (size_t i = 0; i < side.count; i++)
        record_merge(traffic_columns, &total, &side.flows[i]->traffic);
    return total;
}

static int64_t less(int64_t total, int64_t part)
{
    return known(total) ? or_zero(total - or_zero(part)) : NONE;
}

/* What the servers accepted beyond the clients' connections came from elsewhere: it stays a flow.
 */
static struct flow_row *unexplained_flow(struct table *flows, struct side servers,
                                         const struct traffic *sent)
{
    struct traffic served = traffic_of(servers);

    if (served.connections <= sent->connections)
        return NULL;

    struct party owner = party_of(servers, NULL);
    struct flow_row *rest = table_copy_row(flows, servers.flows[0]);
    text_set(&rest->launch, owner.launch);
    rest->rank = owner.rank;
    for (size_t i = 1; i < servers.count; i++)
        if (servers.flows[i]->port != rest->port)
            rest->port = NONE;
    rest->traffic = served;
    rest->traffic.connections -= sent->connections;
    rest->traffic.tx_bytes = less(served.tx_bytes, sent->rx_bytes);
    rest->traffic.rx_bytes = less(served.rx_bytes, sent->tx_bytes);
    rest->traffic.retransmits = served.retransmits == 0 ? 0 : NONE;
    return rest;
}

static void pair_channel(struct table *flows, struct table *links, struct side channel)
{
    struct side clients = {channel.flows, 0};

    while (clients.count < channel.count && is_client(channel.flows[clients.count]))
        clients.count++;
    struct side servers = {channel.flows + clients.count, channel.count - clients.count};
    if (clients.count == 0 || servers.count == 0)
        return;

    /* Ranks that share a port can be told apart from their own side, if they had one client. */
    struct traffic sent = traffic_of(clients);
    if (clients.count == 1 && servers.count > 1 &&
        sent.connections == traffic_of(servers).connections)
        add_links(links, servers, clients);
    else
        add_links(links, clients, servers);

    struct flow_row *rest = unexplained_flow(flows, servers, &sent);
    for (size_t i = 0; i < channel.count; i++)
        table_remove(flows, channel.flows[i]);
    if (rest)
        table_insert(flows, rest);
}

/* With `by_port`, channels whose port is known; without, those where a flow has lost its port. */
static void pair_route(struct table *flows, struct table *links, struct side ends, bool by_port)
{
    struct flow_row **sorted = ends.flows;

    qsort_r(sorted, ends.count, sizeof(void *), compare_ends, &by_port);
    for (size_t first = 0, end = 0; first < ends.count; first = end) {
        bool lost_port = false;

        while (end < ends.count && compare_channels(sorted[first], sorted[end], by_port) == 0)
            lost_port |= !known(sorted[end++]->port);
        if (lost_port != by_port)
            pair_channel(flows, links, (struct side){sorted + first, end - first});
    }
}

static void pair_channels(struct table *flows, struct table *links, bool by_port)
{
    struct route *routes = find_routes(flows), *route = routes;

    HASH_CLEAR(hh, routes);
    for (struct route *next; route; route = next) {
        next = route->hh.next;
        if (route->clients > 0 && route->clients < route->ends.count)
            pair_route(flows, links, route->ends, by_port);
        free(route->ends.flows);
        free(route->name);
        free(route);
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
    size_t share =
        HOPELESS_EXCESS * flows->spec->limit / (size_t)value_max(part->job.node_count, 1);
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
