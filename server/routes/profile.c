/* A step's or job's profile; with `wait`, once it has ended. */
#include <inttypes.h>

#include "lib/util/clock.h"
#include "server/merge/merger.h"
#include "server/routes/handlers.h"
#include "server/routes/target.h"

/* Steps report on their own, so a batch script's last step may come in just after the script. */
static int64_t unsettled_us(const struct request *request, const struct found *found)
{
    int64_t settle_us = (int64_t)(request->server->config->server.settle_s * US_PER_S);

    if (known(found->step) || !found->may_have_more_steps)
        return 0;
    return value_min(or_zero(found->heard_us + settle_us - clock_wall_us()), settle_us);
}

static bool await_end(struct request *request, struct target *target)
{
    for (int64_t now_us; (now_us = clock_monotonic_us()) < target->deadline_us;) {
        int64_t until_us = target->found.running ? target->deadline_us
                                                 : now_us + unsettled_us(request, &target->found);
        if (until_us == now_us)
            break;
        if (!target_await(request, target, value_min(until_us, target->deadline_us)))
            return false;
    }
    if (!target->found.running)
        return true;
    if (!known(target->found.step))
        return refuse(request, 202, "job %s is still running", target->lookup.name.job);
    return refuse(request, 202, "%" PRId64 " of the %" PRId64 " nodes of step %s.%s have finished",
                  target->found.ended_nodes, target->found.node_count, target->lookup.name.job,
                  target->lookup.name.step);
}

void handle_profile(struct request *request)
{
    struct target target;
    struct error error;

    if (!target_parse(request, request->captures[0], request->captures[1], &target) ||
        !target_find(request, &target) ||
        (request_query(request, "wait") && !await_end(request, &target)))
        return;
    request->reply.gzipped = true;
    if (merger_fetch(request->server, target_subject(&target), FRESH_UNLESS_COSTLY,
                     &request->reply.body, &error) < 0)
        refuse_for_now(request, &error);
}
