/* A node of a group other than the first: it joins the leader, and sends it one batch of parts at
 * a time over MPI. One deadline is always set while it waits for anything. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/reporter/gather/group.h"
#include "daemon/reporter/gather/peer_connect.h"
#include "lib/util/alloc.h"

static const double first_retry_s = 0.01, longest_retry_s = 0.1;

struct group_member {
    struct group group;
    struct peer_connect *connecting;
    struct loop_timer *retry;
    unsigned attempts;
    struct error last_error; /* of the last attempt */
    struct peer *leader;
    bool sending; /* until RELAY_SENT, which may arrive after the leader's PEER_OUTCOME */
};

static const char *leader_name(const struct group_member *member)
{
    return member->group.plan.nodes[0]->name;
}

static void set_ack_deadline(struct group_member *member)
{
    loop_timer_set(member->group.deadline, member->group.reporter->config.reporter.ack_timeout_s);
}

static void on_deadline(void *context)
{
    struct group_member *member = context;
    struct group *group = &member->group;

    if (!group->relay)
        group_fail(group, "cannot join %s: %s", leader_name(member), member->last_error.text);
    else if (group->run->route == ROUTE_FORMING)
        group_fail(group, "MPI did not start in time");
    else
        group_fail(group, "%s did not acknowledge in time", leader_name(member));
}

static void on_fence(void *context, const void *data, size_t length)
{
    struct group_member *member = context;

    peer_send(member->leader,
              &(struct peer_message){.type = PEER_FENCE, .data = data, .length = length});
}

static void stop_waiting_if_done(struct group_member *member)
{
    if (!member->sending && !outbox_has_batch_in_flight(member->group.run))
        loop_timer_clear(member->group.deadline);
    reporter_wake(member->group.reporter);
}

static void on_sent(void *context)
{
    struct group_member *member = context;

    if (member->sending) {
        member->sending = false;
        stop_waiting_if_done(member);
    }
}

static void start_relay(struct group_member *member, const struct peer_message *start)
{
    static const struct relay_handler handler = {on_fence, group_relay_ready, on_sent, NULL,
                                                 group_relay_failed};
    struct group *group = &member->group;
    struct mpi_world world = {.rank = start->number, .size = start->size};
    struct error error;

    if (world.rank == 0 || world.rank >= world.size || world.size > RELAY_MAX_RANKS ||
        start->length >= sizeof world.name) {
        group_fail(group, "%s described an impossible group", leader_name(member));
        return;
    }
    memcpy(world.name, start->data, start->length);
    group->relay = relay_create(group->reporter, &world, member->leader, &handler, member, &error);
    if (!group->relay)
        group_fail(group, "%s", error.text);
    loop_timer_set(group->deadline, group->reporter->config.reporter.join_timeout_s);
}

/* While the step runs, a failed batch goes to the leader again, which paces the retries. After the
 * step, the node uploads directly instead, so that no relay lives on while the server is down. */
static void take_outcome(struct group_member *member, uint32_t outcome)
{
    struct group *group = &member->group;

    if (outcome == UPLOAD_STORED)
        outbox_batch_stored(&group->reporter->outbox, group->run);
    else if (outcome == UPLOAD_FAILED && group->run->collecting)
        outbox_batch_failed(group->run);
    else
        group_fail(group, "the server did not take the batch of %s", leader_name(member));
    stop_waiting_if_done(member);
}

static void on_message(void *context, const struct peer_message *message)
{
    struct group_member *member = context;
    struct group *group = &member->group;
    bool in_flight = group->run->route == ROUTE_MEMBER && outbox_has_batch_in_flight(group->run);

    if (group->ended)
        return;
    if (message->type == PEER_START && !group->relay)
        start_relay(member, message);
    else if (message->type == PEER_FENCE && group->relay)
        relay_finish_fence(group->relay, message->data, message->length);
    else if (message->type == PEER_HEARTBEAT && in_flight)
        set_ack_deadline(member);
    else if (message->type == PEER_OUTCOME && in_flight)
        take_outcome(member, message->number);
    else
        group_fail(group, "%s did not accept this node", leader_name(member));
}

/* The leader's reporter may not be up yet, or not have heard of the step. */
static void try_again(struct group_member *member, const char *reason)
{
    error_set(&member->last_error, "%s", reason);
    loop_timer_set(member->retry, fmin(first_retry_s * member->attempts, longest_retry_s));
}

static void on_closed(void *context, const char *reason)
{
    struct group_member *member = context;

    if (member->group.relay) {
        group_fail(&member->group, "lost %s: %s", leader_name(member), reason);
        return;
    }
    try_again(member, reason);
    peer_destroy(member->leader);
    member->leader = NULL;
}

static void on_connected(void *context, struct peer *peer, const char *reason)
{
    static const struct peer_handler handler = {on_message, on_closed};
    struct group_member *member = context;

    member->connecting = NULL;
    member->leader = peer;
    if (peer)
        peer_attach(peer, &handler, member);
    else
        try_again(member, reason);
}

static void connect_to_leader(void *context)
{
    struct group_member *member = context;
    const struct group *group = &member->group;
    struct peer_hello hello = {.key = group->run->source.key};

    memcpy(hello.node, group->run->source.node, sizeof hello.node);
    snprintf(hello.leader, sizeof hello.leader, "%s", leader_name(member));
    member->connecting = peer_connect_start(group->reporter, group->plan.nodes[0]->address,
                                            member->attempts++, &hello, on_connected, member);
}

static void send_batch(struct group_member *member, const struct packed_part *parts)
{
    struct buffer encoded = {0}, sealed = {0};

    for (const struct packed_part *part = parts; part; part = part->next)
        packed_part_encode(&encoded, part);
    const struct peer_message message = {
        .type = PEER_PARTS, .data = encoded.data, .length = encoded.length};
    peer_message_seal(&member->leader->session, CHANNEL_MPI, &message, &sealed);
    relay_send(member->group.relay, &sealed);
    member->sending = true;
    peer_send(member->leader,
              &(struct peer_message){.type = PEER_ANNOUNCE, .number = (uint32_t)sealed.length});
    set_ack_deadline(member);
    buffer_free(&encoded);
    buffer_free(&sealed);
}

static void advance(struct group *group)
{
    struct group_member *member = (struct group_member *)group;
    struct outbox_run *run = group->run;

    if (run->route != ROUTE_MEMBER || member->sending || outbox_has_batch_in_flight(run))
        return;
    struct packed_part *parts =
        outbox_begin_batch(&group->reporter->outbox, run, OUTBOX_BATCH_BYTES);
    if (parts)
        send_batch(member, parts);
    else if (!run->collecting)
        group_finish(group);
    packed_part_destroy_list(parts);
}

static void release(struct group *group)
{
    struct group_member *member = (struct group_member *)group;

    group->run->route = ROUTE_DIRECT;
    peer_connect_cancel(member->connecting);
    loop_timer_destroy(member->retry);
    peer_destroy(member->leader);
}

void member_start(const struct group *group)
{
    static const struct group_role role = {.advance = advance, .release = release};
    const struct reporter_config *config = &group->reporter->config.reporter;
    struct group_member *member = xcalloc(1, sizeof *member);

    member->group = *group;
    member->group.role = &role;
    member->group.deadline = loop_timer_create(group->reporter->loop, on_deadline, member);
    member->retry = loop_timer_create(group->reporter->loop, connect_to_leader, member);
    error_set(&member->last_error, "it does not answer");
    group->run->group = &member->group;
    /* The leader itself may wait join_timeout_s for another node. */
    loop_timer_set(member->group.deadline, config->join_timeout_s + config->ack_timeout_s);
    connect_to_leader(member);
}
