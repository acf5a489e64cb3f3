#include "daemon/reporter/gather/gather.h"

#include <string.h>

#include "daemon/reporter/gather/group.h"
#include "daemon/reporter/gather/peer_listener.h"
#include "lib/util/log.h"

/* libpmix keeps some kilobytes of every world that it has hosted, and cannot be started twice. */
enum {
    GROUPS_UNTIL_RENEWAL = 250,
    GROUPS_AT_MOST = 1000, /* on a node that is never without one */
};

static struct {
    const struct config *config;
    struct outbox *outbox;
    struct site_nodes site;
    int groups_started;
} gather;

/* A member can join only a run that this node's own plugin has registered. Closing without a word
 * makes it try again, for that may be about to happen. */
static void greet(struct peer *peer, const struct peer_hello *hello)
{
    const struct run *run = outbox_find(gather.outbox, &hello->key);

    if (!run)
        peer_destroy(peer);
    else if (run->group && run->group->role->admit && strcmp(hello->leader, run->source.node) == 0)
        run->group->role->admit(run->group, peer, hello->node);
    else
        group_turn_away(peer);
}

void gather_init(const struct config *config, struct outbox *outbox)
{
    struct error error;

    gather.config = config;
    gather.outbox = outbox;
    pmix_host_configure(config);
    if (site_nodes_load(&gather.site, &config->reporter, &error) < 0)
        log_line("%s; every step is uploaded directly", error.text);
}

static int64_t count_groups(void)
{
    int64_t groups = 0;

    for (const struct run *run = gather.outbox->runs; run; run = run->next)
        groups += run->group != NULL;
    return groups;
}

bool gather_wants_renewal(void)
{
    return gather.groups_started >= GROUPS_UNTIL_RENEWAL && count_groups() == 0;
}

static int check_room(struct error *error)
{
    if (count_groups() >= gather.config->reporter.max_relays)
        return error_set(error, "this node is at [reporter] max_relays");
    if (gather.groups_started >= GROUPS_AT_MOST)
        return error_set(error, "the reporter is waiting for its groups to end, to restart");
    return 0;
}

static int make_plan(struct group_plan *plan, const struct part_source *source,
                     const char *node_list, struct error *error)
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
        status = group_plan_make(plan, &gather.site, &step, source->node,
                                 gather.config->reporter.group_size, error);
    hostlist_free(&step);
    return status;
}

void gather_begin(struct run *run, const char *node_list)
{
    struct group group = {.config = gather.config, .outbox = gather.outbox, .run = run};
    struct error error;

    if (run->source.node_count <= 1 || gather.site.names.count == 0)
        return;
    if (make_plan(&group.plan, &run->source, node_list, &error) < 0 || check_room(&error) < 0 ||
        (group.plan.own == 0 && group.plan.count > 1 &&
         peer_listener_open(gather.config, greet, &error) < 0)) {
        log_line("step %u.%s: uploading directly: %s", run->source.key.job_id, run->source.key.step,
                 error.text);
        return;
    }
    if (group.plan.count == 1)
        return;
    run->route = ROUTE_FORMING;
    gather.groups_started++;
    pmix_host_warm_up();
    if (group.plan.own == 0)
        leader_start(&group);
    else
        member_start(&group);
}
