/* A node of a group other than the first: it joins the leader, and sends it one flight of parts at
 * a time over MPI. One deadline is always set while it waits for anything. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/reporter/delivery.h"
#include "daemon/reporter/gather/group.h"
#include "daemon/reporter/gather/peer_dial.h"
#include "lib/util/alloc.h"

static const double first_redial_s = 0.01, longest_redial_s = 0.1;

struct member {
    struct group group;
    struct dial *dial;
    struct alarm *redial;
    unsigned attempts;
    struct error trouble; /* of the last attempt */
    struct peer *leader;
    bool sending; /* the verdict may overtake the relay's word that it is done */
};

static const char *leader_name(const struct member *member)
{
    return member->group.plan.nodes[0]->name;
}

static void await_leader(struct member *member)
{
    alarm_set(member->group.deadline, member->group.config->reporter.ack_timeout_s);
}

static void on_deadline(void *context)
{
    struct member *member = context;
    struct group *group = &member->group;

    if (!group->relay)
        group_fail(group, "cannot join %s: %s", leader_name(member), member->trouble.text);
    else if (group->run->route == ROUTE_FORMING)
        group_fail(group, "MPI did not start in time");
    else
        group_fail(group, "%s did not acknowledge in time", leader_name(member));
}

static void on_fence(void *context, const void *data, size_t length)
{
    struct member *member = context;

    peer_send(member->leader,
              &(struct peer_message){.type = PEER_FENCE, .data = data, .length = length});
}

static void stop_waiting_if_done(struct member *member)
{
    if (!member->sending && !outbox_has_flight(member->group.run))
        alarm_clear(member->group.deadline);
    delivery_poke();
}

static void on_sent(void *context)
{
    struct member *member = context;

    if (member->sending) {
        member->sending = false;
        stop_waiting_if_done(member);
    }
}

static void start_relay(struct member *member, const struct peer_message *start)
{
    static const struct relay_handler handler = {on_fence, group_relay_ready, on_sent, NULL,
                                                 group_relay_failed};
    struct group *group = &member->group;
    struct world world = {.rank = start->number, .size = start->size};
    struct error error;

    if (world.rank == 0 || world.rank >= world.size || world.size > RELAY_MAX_RANKS ||
        start->length >= sizeof world.name) {
        group_fail(group, "%s described an impossible group", leader_name(member));
        return;
    }
    memcpy(world.name, start->data, start->length);
    group->relay = relay_create(group->config, &world, member->leader, &handler, member, &error);
    if (!group->relay)
        group_fail(group, "%s", error.text);
    alarm_set(group->deadline, group->config->reporter.join_timeout_s);
}

/* While the step runs, a failed flight goes to the leader again, which paces the retries. After it,
 * no relay is kept for as long as the server may be away. */
static void take_verdict(struct member *member, uint32_t outcome)
{
    struct group *group = &member->group;

    if (outcome == UPLOAD_STORED)
        outbox_flight_stored(group->outbox, group->run);
    else if (outcome == UPLOAD_FAILED && group->run->collecting)
        outbox_flight_failed(group->run);
    else
        group_fail(group, "the server did not take the batch of %s", leader_name(member));
    stop_waiting_if_done(member);
}

static void on_message(void *context, const struct peer_message *message)
{
    struct member *member = context;
    struct group *group = &member->group;
    bool in_flight = group->run->route == ROUTE_MEMBER && outbox_has_flight(group->run);

    if (group->ended)
        return;
    if (message->type == PEER_START && !group->relay)
        start_relay(member, message);
    else if (message->type == PEER_FENCE && group->relay)
        relay_finish_fence(group->relay, message->data, message->length);
    else if (message->type == PEER_HOLDING && in_flight)
        await_leader(member);
    else if (message->type == PEER_VERDICT && in_flight)
        take_verdict(member, message->number);
    else
        group_fail(group, "%s has no place for this node", leader_name(member));
}

/* The leader's reporter may not be up yet, or not have heard of the step. */
static void try_again(struct member *member, const char *reason)
{
    error_set(&member->trouble, "%s", reason);
    alarm_set(member->redial, fmin(first_redial_s * member->attempts, longest_redial_s));
}

static void on_closed(void *context, const char *reason)
{
    struct member *member = context;

    if (member->group.relay) {
        group_fail(&member->group, "lost %s: %s", leader_name(member), reason);
        return;
    }
    try_again(member, reason);
    peer_destroy(member->leader);
    member->leader = NULL;
}

static void on_dialled(void *context, struct peer *peer, const char *reason)
{
    static const struct peer_handler handler = {on_message, on_closed};
    struct member *member = context;

    member->dial = NULL;
    member->leader = peer;
    if (peer)
        peer_attach(peer, &handler, member);
    else
        try_again(member, reason);
}

static void dial_leader(void *context)
{
    struct member *member = context;
    const struct group *group = &member->group;
    struct peer_hello hello = {.key = group->run->source.key};

    memcpy(hello.node, group->run->source.node, sizeof hello.node);
    snprintf(hello.leader, sizeof hello.leader, "%s", leader_name(member));
    member->dial = dial_start(group->config, group->plan.nodes[0]->address, member->attempts++,
                              &hello, on_dialled, member);
}

static void send_flight(struct member *member, const struct part *parts)
{
    struct buffer encoded = {0}, sealed = {0};

    for (const struct part *part = parts; part; part = part->next)
        part_encode(&encoded, part);
    const struct peer_message message = {
        .type = PEER_PARTS, .data = encoded.data, .length = encoded.length};
    peer_message_seal(&member->leader->session, CHANNEL_MPI, &message, &sealed);
    relay_send(member->group.relay, &sealed);
    member->sending = true;
    peer_send(member->leader,
              &(struct peer_message){.type = PEER_NUDGE, .number = (uint32_t)sealed.length});
    await_leader(member);
    buffer_free(&encoded);
    buffer_free(&sealed);
}

static void advance(struct group *group)
{
    struct member *member = (struct member *)group;
    struct run *run = group->run;

    if (run->route != ROUTE_MEMBER || member->sending || outbox_has_flight(run))
        return;
    struct part *parts = outbox_begin_flight(group->outbox, run, FLIGHT_BYTES);
    if (parts)
        send_flight(member, parts);
    else if (!run->collecting)
        group_finish(group);
    part_destroy_list(parts);
}

static void release(struct group *group)
{
    struct member *member = (struct member *)group;

    group->run->route = ROUTE_DIRECT;
    dial_cancel(member->dial);
    alarm_destroy(member->redial);
    peer_destroy(member->leader);
}

void member_start(const struct group *group)
{
    static const struct group_role role = {.advance = advance, .release = release};
    const struct reporter_config *config = &group->config->reporter;
    struct member *member = xcalloc(1, sizeof *member);

    member->group = *group;
    member->group.role = &role;
    member->group.deadline = alarm_create(on_deadline, member);
    member->redial = alarm_create(dial_leader, member);
    error_set(&member->trouble, "it does not answer");
    group->run->group = &member->group;
    /* The leader itself may wait join_timeout_s for another node. */
    alarm_set(member->group.deadline, config->join_timeout_s + config->ack_timeout_s);
    dial_leader(member);
}
