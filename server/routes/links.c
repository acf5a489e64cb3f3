/* Making, listing and revoking browser links. */
#include <inttypes.h>
#include <math.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/parse.h"
#include "lib/util/url.h"
#include "server/routes/handlers.h"
#include "server/routes/target.h"

enum {
    HOUR_S = 3600,
    DAY_S = 24 * HOUR_S,
    DEFAULT_LOGIN_S = 12 * HOUR_S,
    DEFAULT_SHARE_S = 7 * DAY_S,
};

/* Without the parameter `job`, the target's job is NONE. Support staff may read, not pass on. */
static bool find_own_job(struct request *request, struct target *target)
{
    const char *job = request_query(request, "job");

    target->found.job = NONE;
    if (!job)
        return true;
    if (!target_parse(request, job, NULL, target) || !target_find(request, target))
        return false;
    return request->viewer.admin || target->found.uid == request->viewer.scope.uid ||
           refuse(request, 403, "only its owner or an admin may share a job");
}

static bool read_lifetime(struct request *request, bool shared, int64_t *lifetime_us)
{
    const struct server_config *config = &request->server->config->server;
    double max_s = shared ? config->max_share_days * DAY_S : config->max_login_hours * HOUR_S;

    if (max_s == 0)
        return refuse(request, 403, "this site does not allow such links");
    *lifetime_us = (int64_t)(fmin(max_s, shared ? DEFAULT_SHARE_S : DEFAULT_LOGIN_S) * US_PER_S);
    if (!request_seconds(request, "lifetime", lifetime_us))
        return false;
    return (double)*lifetime_us <= max_s * US_PER_S ||
           refuse(request, 400, "this site allows such a link to last at most %g %s",
                  max_s / (shared ? DAY_S : HOUR_S), shared ? "days" : "hours");
}

static struct json_object *describe_link(const struct server *server,
                                         const struct browser_link *link,
                                         const struct target *target)
{
    struct json_object *answer = allocated(json_object_new_object());
    struct buffer url = {0};
    char token[TOKEN_BYTES];

    token_sign(&server->token_key, link, token);
    buffer_puts(&url, server->browser_url);
    if (url.length == 0 || url.data[url.length - 1] != '/')
        buffer_puts(&url, "/");
    if (known(link->job)) {
        buffer_printf(&url, "jobs/%" PRId64, target->found.id);
        url_append_query(&url, "run", target->found.run);
    }
    url_append_query(&url, "token", token);

    json_object_object_add(answer, "id", json_object_new_int64(link->id));
    json_object_object_add(answer, "url", json_from_text(url.data));
    json_object_object_add(answer, "token", json_from_text(token));
    json_object_object_add(answer, "expires", json_object_new_int64(link->expires_us / US_PER_S));
    buffer_free(&url);
    return answer;
}

void handle_create_link(struct request *request)
{
    struct target target;
    struct error error;
    int64_t lifetime_us = 0;

    if (!find_own_job(request, &target) ||
        !read_lifetime(request, known(target.found.job), &lifetime_us))
        return;

    struct browser_link link = {
        .uid = request->viewer.scope.uid, .job = target.found.job, .created_us = clock_wall_us()};
    link.expires_us = link.created_us + lifetime_us;
    if (store_add_link(request->server->store, &link, &error) < 0)
        refuse_for_now(request, &error);
    else if (!known(link.id))
        refuse(request, 429, "you already have %d links; revoke some", MAX_LINKS_PER_USER);
    else
        reply_json(request, describe_link(request->server, &link, &target), NULL);
}

void handle_list_links(struct request *request)
{
    struct error error;

    reply_json(request,
               store_list_links(request->server->store, request->viewer.scope.uid, clock_wall_us(),
                                &error),
               &error);
}

void handle_revoke_links(struct request *request)
{
    const struct viewer *viewer = &request->viewer;
    const char *id = request->captures[0];
    struct link_selection selection = {.id = NONE};
    struct target target;
    struct error error;

    if (!find_own_job(request, &target))
        return;
    if (id && !parse_int(id, 0, INT64_MAX, &selection.id)) {
        refuse(request, 400, "'%s' is not the number of a link", id);
        return;
    }
    selection.job = target.found.job;
    selection.logins_only = !id && !known(selection.job);
    selection.uid = viewer->admin && !selection.logins_only ? NONE : viewer->scope.uid;

    int count = store_revoke_links(request->server->store, &selection, &error);
    if (count < 0)
        refuse_for_now(request, &error);
    else if (count == 0 && id)
        refuse(request, 404, "you have no link %s", id);
    else
        buffer_printf(&request->reply.body, "{\"revoked\":%d}\n", count);
}
