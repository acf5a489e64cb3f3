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

enum member_state {
    MEMBER_IDLE,
    MEMBER_SENDING, /* its batch is on the way over MPI */
    MEMBER_WAITING, /* its batch waits here for the server */
};

/* What the leader knows of one member. */
struct member_slot {
    struct group_leader *leader;
    const char *node;
    struct peer *peer; /* NULL before it joins and after it leaves */
    uint32_t rank;
    enum member_state state;
};

struct group_leader {
    struct group group;
    struct member_slot slots[RELAY_MAX_RANKS]; /* as in the plan; the first is unused */
    struct member_slot *by_rank[RELAY_MAX_RANKS];
    uint32_t size;
    size_t joined;
    uint64_t fenced; /* a bit for each rank in the current fence */
    struct buffer fence;
    struct loop_timer *heartbeat;
    bool heartbeat_set;
};

static uint64_t rank_bit(uint32_t rank)
{
    return UINT64_C(1) << rank;
}

static void remove_member(struct member_slot *slot)
{
    struct group *group = &slot->leader->group;

    peer_destroy(slot->peer);
    slot->peer = NULL;
    if (!group->relay) {
        slot->leader->joined--;
        return;
    }
    if (slot->state == MEMBER_SENDING)
        relay_forget(group->relay, slot->rank);
    slot->state = MEMBER_IDLE;
    group->senders &= ~rank_bit(slot->rank);
    if (group->run->route == ROUTE_FORMING)
        group_fail(group, "%s left while MPI was starting", slot->node);
    else if (!group->senders)
        loop_timer_set(group->deadline, linger_s);
    reporter_wake(group->reporter);
}

static void reject_member(struct member_slot *slot, const char *reason)
{
    const struct run_key *key = &slot->leader->group.run->source.key;

    log_line("step %u.%s: removed %s from the group: %s", key->job_id, key->step, slot->node,
             reason);
    remove_member(slot);
}

/* MPI_Init exchanges the ranks' addresses in PMIx fences: each rank contributes some bytes, and
 * gets back those of all ranks. No launcher joins the nodes' PMIx servers, so the leader does that.
 */
static void add_to_fence(struct group_leader *leader, uint32_t rank, const void *data,
                         size_t length)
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

static void schedule_heartbeat(struct group_leader *leader)
{
    if (!leader->heartbeat_set)
        loop_timer_set(leader->heartbeat, leader->group.reporter->config.reporter.ack_timeout_s /
                                              HEARTBEATS_PER_TIMEOUT);
    leader->heartbeat_set = true;
}

/* Heartbeats let waiting members tell a slow server from a frozen leader. */
static void on_heartbeat(void *context)
{
    struct group_leader *leader = context;

    leader->heartbeat_set = false;
    for (uint32_t rank = 1; rank < leader->size; rank++) {
        if (leader->by_rank[rank]->state == MEMBER_WAITING) {
            peer_send(leader->by_rank[rank]->peer, &(struct peer_message){.type = PEER_HEARTBEAT});
            schedule_heartbeat(leader);
        }
    }
}

static void on_received(void *context, uint32_t rank, const void *data, size_t length)
{
    struct group_leader *leader = context;
    struct member_slot *slot = rank > 0 && rank < leader->size ? leader->by_rank[rank] : NULL;

    if (leader->group.ended || !slot || slot->state != MEMBER_SENDING)
        return;
    struct packed_part *parts = peer_message_open_parts(&slot->peer->session, data, length);
    if (!parts) {
        reject_member(slot, "its message over MPI failed authentication");
        return;
    }
    for (struct packed_part *part = parts, *next; part; part = next) {
        next = part->next;
        part->rank = rank;
        delivery_add(leader->group.reporter, leader->group.run, part);
    }
    slot->state = MEMBER_WAITING;
    schedule_heartbeat(leader);
}

static void on_outcome(struct group *group, enum upload_outcome outcome)
{
    struct group_leader *leader = (struct group_leader *)group;
    uint64_t undelivered = 0;

    for (const struct packed_part *part = group->run->parts; part; part = part->next)
        undelivered |= rank_bit(part->rank);
    for (uint32_t rank = 1; rank < leader->size; rank++) {
        struct member_slot *slot = leader->by_rank[rank];

        if (slot->state == MEMBER_WAITING && !(undelivered & rank_bit(rank))) {
            peer_send(slot->peer, &(struct peer_message){.type = PEER_OUTCOME, .number = outcome});
            slot->state = MEMBER_IDLE;
        }
    }
}

static void on_message(void *context, const struct peer_message *message)
{
    struct member_slot *slot = context;
    struct group *group = &slot->leader->group;

    if (group->ended)
        return;
    if (group->relay && message->type == PEER_FENCE) {
        add_to_fence(slot->leader, slot->rank, message->data, message->length);
    } else if (group->relay && message->type == PEER_ANNOUNCE && slot->state == MEMBER_IDLE &&
               message->number <= RELAY_MAX_BYTES) {
        slot->state = MEMBER_SENDING;
        relay_expect(group->relay, slot->rank, message->number);
    } else {
        reject_member(slot, "it sent an unexpected message");
    }
}

static void on_closed(void *slot, const char *reason)
{
    (void)reason; /* the member logs any failure on its own node */
    remove_member(slot);
}

static void start_world(struct group_leader *leader)
{
    static const struct relay_handler handler = {on_own_fence, group_relay_ready, NULL, on_received,
                                                 group_relay_failed};
    struct group *group = &leader->group;
    struct mpi_world world = {.size = (uint32_t)leader->joined + 1};
    struct error error;

    snprintf(world.name, sizeof world.name, "dcprof-%08x%08x%08x%08x", arc4random(), arc4random(),
             arc4random(), arc4random());
    leader->size = 1;
    for (struct member_slot *slot = leader->slots; slot < leader->slots + group->plan.count;
         slot++) {
        if (!slot->peer)
            continue;
        slot->rank = leader->size++;
        leader->by_rank[slot->rank] = slot;
        group->senders |= rank_bit(slot->rank);
        peer_send(slot->peer, &(struct peer_message){PEER_START, slot->rank, world.size, world.name,
                                                     strlen(world.name)});
    }
    group->relay =
        relay_create(group->reporter, &world, leader->by_rank[1]->peer, &handler, leader, &error);
    if (!group->relay)
        group_fail(group, "%s", error.text);
    loop_timer_set(group->deadline, group->reporter->config.reporter.join_timeout_s);
}

static void admit(struct group *group, struct peer *peer, const char *node)
{
    static const struct peer_handler handler = {on_message, on_closed};
    struct group_leader *leader = (struct group_leader *)group;
    size_t index = 1;

    while (index < group->plan.count && strcmp(group->plan.nodes[index]->name, node) != 0)
        index++;
    if (group->ended || group->relay || index == group->plan.count || leader->slots[index].peer) {
        group_refuse_peer(peer);
        return;
    }
    leader->slots[index] = (struct member_slot){
        .leader = leader, .node = group->plan.nodes[index]->name, .peer = peer};
    peer_attach(peer, &handler, &leader->slots[index]);
    if (++leader->joined == group->plan.count - 1)
        start_world(leader);
}

/* The one timer ends, in turn, the wait for members, the start of MPI, and the linger. */
static void on_deadline(void *context)
{
    struct group_leader *leader = context;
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
    struct group_leader *leader = (struct group_leader *)group;

    for (size_t i = 0; i < group->plan.count; i++)
        peer_destroy(leader->slots[i].peer);
    buffer_free(&leader->fence);
    loop_timer_destroy(leader->heartbeat);
}

void leader_start(const struct group *group)
{
    static const struct group_role role = {
        .on_outcome = on_outcome, .admit = admit, .release = release};
    struct group_leader *leader = xcalloc(1, sizeof *leader);

    leader->group = *group;
    leader->group.role = &role;
    leader->group.deadline = loop_timer_create(group->reporter->loop, on_deadline, leader);
    leader->heartbeat = loop_timer_create(group->reporter->loop, on_heartbeat, leader);
    group->run->group = &leader->group;
    loop_timer_set(leader->group.deadline, group->reporter->config.reporter.join_timeout_s);
}
