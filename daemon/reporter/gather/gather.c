#include "daemon/reporter/gather/gather.h"

#include <string.h>

#include "daemon/reporter/gather/group.h"
#include "daemon/reporter/gather/peer_listener.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"

/* libpmix keeps some kilobytes of every world that it has hosted, and cannot be started twice in
 * one process. So the reporter restarts from time to time, at a moment when it has no group. */
enum {
    GROUPS_UNTIL_RESTART = 250,
    GROUPS_AT_MOST = 1000, /* on a node that is never without one */
};

/* A member can join only a run that this node's own plugin has registered. If there is none yet,
 * the connection is closed without PEER_REFUSE, so that the member tries again. */
static void on_hello(struct reporter *reporter, struct peer *peer, const struct peer_hello *hello)
{
    const struct outbox_run *run = outbox_find(&reporter->outbox, &hello->key);

    if (!run)
        peer_destroy(peer);
    else if (run->group && run->group->role->admit && strcmp(hello->leader, run->source.node) == 0)
        run->group->role->admit(run->group, peer, hello->node);
    else
        group_refuse_peer(peer);
}

struct gather *gather_create(struct reporter *reporter)
{
    struct gather *gather = xcalloc(1, sizeof *gather);
    struct error error;

    gather->pmix = pmix_host_create(reporter);
    if (site_nodes_load(&gather->site, &reporter->config.reporter, &error) < 0)
        log_line("%s; every step is uploaded directly", error.text);
    return gather;
}

static int64_t count_groups(const struct reporter *reporter)
{
    int64_t groups = 0;

    for (const struct outbox_run *run = reporter->outbox.runs; run; run = run->next)
        groups += run->group != NULL;
    return groups;
}

bool gather_wants_restart(const struct reporter *reporter)
{
    return reporter->gather->groups_started >= GROUPS_UNTIL_RESTART && count_groups(reporter) == 0;
}

static int check_room(const struct reporter *reporter, struct error *error)
{
    if (count_groups(reporter) >= reporter->config.reporter.max_relays)
        return error_set(error, "this node is at [reporter] max_relays");
    if (reporter->gather->groups_started >= GROUPS_AT_MOST)
        return error_set(error, "the reporter is waiting for its groups to end, to restart");
    return 0;
}

static int make_plan(const struct reporter *reporter, struct group_plan *plan,
                     const struct part_source *source, const char *node_list, struct error *error)
{
    struct hostlist step = {0};
    int status;

    if (!*node_list)
        return error_set(error, "no list names its nodes, as in a heterogeneous job");
    if (hostlist_expand(node_list, &step, error) < 0)
        return error_prefix(error, "its node list");
    if (step.count != source->node_count)
        status =
            error_set(error, "its node list has %zu nodes, not %u", step.count, source->node_count);
    else
        status = group_plan_make(plan, &reporter->gather->site, &step, source->node,
                                 reporter->config.reporter.group_size, error);
    hostlist_free(&step);
    return status;
}

static int listen_if_leader(struct reporter *reporter, const struct group_plan *plan,
                            struct error *error)
{
    if (plan->own != 0 || plan->count == 1 || reporter->gather->listener)
        return 0;
    reporter->gather->listener = peer_listener_create(reporter, on_hello, error);
    return reporter->gather->listener ? 0 : -1;
}

void gather_begin(struct reporter *reporter, struct outbox_run *run, const char *node_list)
{
    struct group group = {.reporter = reporter, .run = run};
    struct error error;

    if (run->source.node_count <= 1 || reporter->gather->site.names.count == 0)
        return;
    if (make_plan(reporter, &group.plan, &run->source, node_list, &error) < 0 ||
        check_room(reporter, &error) < 0 || listen_if_leader(reporter, &group.plan, &error) < 0) {
        log_line("step %u.%s: uploading directly: %s", run->source.key.job_id, run->source.key.step,
                 error.text);
        return;
    }
    if (group.plan.count == 1)
        return;
    run->route = ROUTE_FORMING;
    reporter->gather->groups_started++;
    pmix_host_start(reporter->gather->pmix);
    if (group.plan.own == 0)
        leader_start(&group);
    else
        member_start(&group);
}
