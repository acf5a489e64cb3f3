/* A group's first node. It starts the MPI world with the members that have joined in time, relays
 * their PMIx fences, and then adds their parts to its own uploads. Once MPI is up, a member that
 * leaves or fails affects no other. */
#include <stdlib.h>
#include <string.h>

#include "daemon/reporter/delivery.h"
#include "daemon/reporter/gather/group.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"

enum {
    HEARTBEATS_PER_TIMEOUT = 3
};

/* Open MPI does not reuse a port in TIME_WAIT, so the members' relays must close first. */
static const double linger_s = 0.2;

enum seat_state {
    SEAT_QUIET,
    SEAT_EXPECTED, /* its flight is on the way over MPI */
    SEAT_HELD,     /* its flight waits here for the server */
};

struct seat {
    struct leader *leader;
    const char *node;
    struct peer *peer; /* NULL before it joins and after it leaves */
    uint32_t rank;
    enum seat_state state;
};

struct leader {
    struct group group;
    struct seat seats[RELAY_MAX_RANKS]; /* as in the plan; the first is unused */
    struct seat *by_rank[RELAY_MAX_RANKS];
    uint32_t size;
    size_t joined;
    uint64_t fenced; /* a bit for each rank in the current fence */
    struct buffer fence;
    struct alarm *heartbeat;
    bool heartbeat_set;
};

static uint64_t rank_bit(uint32_t rank)
{
    return UINT64_C(1) << rank;
}

static void vacate(struct seat *seat)
{
    struct group *group = &seat->leader->group;

    peer_destroy(seat->peer);
    seat->peer = NULL;
    if (!group->relay) {
        seat->leader->joined--;
        return;
    }
    if (seat->state == SEAT_EXPECTED)
        relay_forget(group->relay, seat->rank);
    seat->state = SEAT_QUIET;
    group->senders &= ~rank_bit(seat->rank);
    if (group->run->route == ROUTE_FORMING)
        group_fail(group, "%s left while MPI was starting", seat->node);
    else if (!group->senders)
        alarm_set(group->deadline, linger_s);
    delivery_poke();
}

static void expel(struct seat *seat, const char *reason)
{
    const struct run_key *key = &seat->leader->group.run->source.key;

    log_line("step %u.%s: put %s out of the group: %s", key->job_id, key->step, seat->node, reason);
    vacate(seat);
}

static void add_to_fence(struct leader *leader, uint32_t rank, const void *data, size_t length)
{
    if ((leader->fenced & rank_bit(rank)) || length > PEER_MAX_FENCE_BYTES) {
        group_fail(&leader->group, "rank %u broke the order of MPI's start", rank);
        return;
    }
    buffer_append(&leader->fence, data, length);
    leader->fenced |= rank_bit(rank);
    if (leader->fenced != (leader->group.senders | rank_bit(0)))
        return;

    const struct peer_message all = {
        .type = PEER_FENCE, .data = leader->fence.data, .length = leader->fence.length};
    for (uint32_t member = 1; member < leader->size; member++)
        if (leader->by_rank[member]->peer)
            peer_send(leader->by_rank[member]->peer, &all);
    relay_finish_fence(leader->group.relay, all.data, all.length);
    buffer_free(&leader->fence);
    leader->fenced = 0;
}

static void on_own_fence(void *leader, const void *data, size_t length)
{
    add_to_fence(leader, 0, data, length);
}

static void keep_heartbeat(struct leader *leader)
{
    if (!leader->heartbeat_set)
        alarm_set(leader->heartbeat,
                  leader->group.config->reporter.ack_timeout_s / HEARTBEATS_PER_TIMEOUT);
    leader->heartbeat_set = true;
}

/* It lets members tell a slow server from a frozen leader. */
static void on_heartbeat(void *context)
{
    struct leader *leader = context;

    leader->heartbeat_set = false;
    for (uint32_t rank = 1; rank < leader->size; rank++) {
        if (leader->by_rank[rank]->state == SEAT_HELD) {
            peer_send(leader->by_rank[rank]->peer, &(struct peer_message){.type = PEER_HOLDING});
            keep_heartbeat(leader);
        }
    }
}

static void on_received(void *context, uint32_t rank, const void *data, size_t length)
{
    struct leader *leader = context;
    struct seat *seat = rank > 0 && rank < leader->size ? leader->by_rank[rank] : NULL;

    if (leader->group.ended || !seat || seat->state != SEAT_EXPECTED)
        return;
    struct part *parts = peer_message_open_parts(&seat->peer->session, data, length);
    if (!parts) {
        expel(seat, "what came over MPI in its name has no valid seal");
        return;
    }
    for (struct part *part = parts, *next; part; part = next) {
        next = part->next;
        part->rank = rank;
        delivery_add(leader->group.run, part);
    }
    seat->state = SEAT_HELD;
    keep_heartbeat(leader);
}

static void settle(struct group *group, enum upload_outcome outcome)
{
    struct leader *leader = (struct leader *)group;
    uint64_t still_here = 0;

    for (const struct part *part = group->run->parts; part; part = part->next)
        still_here |= rank_bit(part->rank);
    for (uint32_t rank = 1; rank < leader->size; rank++) {
        struct seat *seat = leader->by_rank[rank];

        if (seat->state == SEAT_HELD && !(still_here & rank_bit(rank))) {
            peer_send(seat->peer, &(struct peer_message){.type = PEER_VERDICT, .number = outcome});
            seat->state = SEAT_QUIET;
        }
    }
}

static void on_message(void *context, const struct peer_message *message)
{
    struct seat *seat = context;
    struct group *group = &seat->leader->group;

    if (group->ended)
        return;
    if (group->relay && message->type == PEER_FENCE) {
        add_to_fence(seat->leader, seat->rank, message->data, message->length);
    } else if (group->relay && message->type == PEER_NUDGE && seat->state == SEAT_QUIET &&
               message->number <= RELAY_MAX_BYTES) {
        seat->state = SEAT_EXPECTED;
        relay_expect(group->relay, seat->rank, message->number);
    } else {
        expel(seat, "it spoke out of turn");
    }
}

static void on_closed(void *seat, const char *reason)
{
    (void)reason; /* a member that has a complaint logs it on its own node */
    vacate(seat);
}

static void start_world(struct leader *leader)
{
    static const struct relay_handler handler = {on_own_fence, group_relay_ready, NULL, on_received,
                                                 group_relay_failed};
    struct group *group = &leader->group;
    struct world world = {.size = (uint32_t)leader->joined + 1};
    struct error error;

    snprintf(world.name, sizeof world.name, "dcprof-%08x%08x%08x%08x", arc4random(), arc4random(),
             arc4random(), arc4random());
    leader->size = 1;
    for (struct seat *seat = leader->seats; seat < leader->seats + group->plan.count; seat++) {
        if (!seat->peer)
            continue;
        seat->rank = leader->size++;
        leader->by_rank[seat->rank] = seat;
        group->senders |= rank_bit(seat->rank);
        peer_send(seat->peer, &(struct peer_message){PEER_START, seat->rank, world.size, world.name,
                                                     strlen(world.name)});
    }
    group->relay =
        relay_create(group->config, &world, leader->by_rank[1]->peer, &handler, leader, &error);
    if (!group->relay)
        group_fail(group, "%s", error.text);
    alarm_set(group->deadline, group->config->reporter.join_timeout_s);
}

static void admit(struct group *group, struct peer *peer, const char *node)
{
    static const struct peer_handler handler = {on_message, on_closed};
    struct leader *leader = (struct leader *)group;
    size_t place = 1;

    while (place < group->plan.count && strcmp(group->plan.nodes[place]->name, node) != 0)
        place++;
    if (group->ended || group->relay || place == group->plan.count || leader->seats[place].peer) {
        group_turn_away(peer);
        return;
    }
    leader->seats[place] =
        (struct seat){.leader = leader, .node = group->plan.nodes[place]->name, .peer = peer};
    peer_attach(peer, &handler, &leader->seats[place]);
    if (++leader->joined == group->plan.count - 1)
        start_world(leader);
}

static void on_deadline(void *context)
{
    struct leader *leader = context;
    struct group *group = &leader->group;

    if (group->ended || group->run->route == ROUTE_LEADER)
        group_finish(group);
    else if (group->relay)
        group_fail(group, "MPI did not start in time");
    else if (leader->joined == 0)
        group_fail(group, "no other node joined in time");
    else
        start_world(leader);
}

static void release(struct group *group)
{
    struct leader *leader = (struct leader *)group;

    for (size_t i = 0; i < group->plan.count; i++)
        peer_destroy(leader->seats[i].peer);
    buffer_free(&leader->fence);
    alarm_destroy(leader->heartbeat);
}

void leader_start(const struct group *group)
{
    static const struct group_role role = {.settle = settle, .admit = admit, .release = release};
    struct leader *leader = xcalloc(1, sizeof *leader);

    leader->group = *group;
    leader->group.role = &role;
    leader->group.deadline = alarm_create(on_deadline, leader);
    leader->heartbeat = alarm_create(on_heartbeat, leader);
    group->run->group = &leader->group;
    alarm_set(leader->group.deadline, group->config->reporter.join_timeout_s);
}
