#include "daemon/reporter/gather/group.h"

#include <stdarg.h>
#include <stdlib.h>

#include "lib/util/log.h"

void group_advance(struct group *group)
{
    if (!group->ended && group->role->advance)
        group->role->advance(group);
    if (!group->ended)
        return;
    group->run->group = NULL;
    relay_destroy(group->relay);
    loop_timer_destroy(group->deadline);
    group->role->release(group);
    free(group);
}

void group_finish(struct group *group)
{
    group->ended = true;
    reporter_wake(group->reporter);
}

void group_fail(struct group *group, const char *format, ...)
{
    struct outbox_run *run = group->run;
    struct error reason;
    va_list arguments;

    if (group->ended)
        return;
    va_start(arguments, format);
    vsnprintf(reason.text, sizeof reason.text, format, arguments);
    va_end(arguments);
    log_line("step %u.%s: uploading directly: %s", run->source.key.job_id, run->source.key.step,
             reason.text);
    if (run->route == ROUTE_MEMBER)
        outbox_batch_failed(run);
    run->route = ROUTE_DIRECT;
    group_finish(group);
}

void group_relay_ready(void *context)
{
    struct group *group = context;

    if (group->run->route != ROUTE_FORMING)
        return;
    group->run->route = group->plan.own == 0 ? ROUTE_LEADER : ROUTE_MEMBER;
    loop_timer_clear(group->deadline);
    reporter_wake(group->reporter);
}

void group_relay_failed(void *group, const char *reason)
{
    group_fail(group, "%s", reason);
}

void group_refuse_peer(struct peer *peer)
{
    peer_send(peer, &(struct peer_message){.type = PEER_REFUSE});
    peer_destroy(peer);
}
