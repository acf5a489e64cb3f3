/* The original profiler's routes and pages, for `job` or else the caller's newest. */
#include "lib/legacy/legacy.h"

#include <string.h>

#include "lib/util/url.h"
#include "server/merge/merger.h"
#include "server/routes/handlers.h"
#include "server/routes/target.h"

#define PAGES "/legacy"

static bool find_subject(struct request *request, struct subject *subject)
{
    const char *job = request_query(request, "job");
    struct target target;
    struct error error;

    if (job) {
        if (!target_parse(request, job, NULL, &target) || !target_find(request, &target))
            return false;
        *subject = target_subject(&target);
        return true;
    }
    subject->kind = SUBJECT_JOB;
    if (store_newest_job(request->server->store, request->viewer.scope.uid, &subject->key, &error) <
        0)
        return refuse_for_now(request, &error);
    return known(subject->key) ||
           refuse(request, 404, "you have no profiled job; name one with ?job=");
}

static struct buffer kept_query(const struct request *request)
{
    static const char *const names[] = {"job", "cluster", "run", NULL};
    struct buffer query = {0};

    for (const char *const *name = names; *name; name++)
        url_append_query(&query, *name, request_query(request, *name));
    return query;
}

/* The pages' relative links need the final slash. */
void handle_legacy_root(struct request *request)
{
    struct buffer query = kept_query(request);

    request->reply.status = 303;
    reply_header(request, "Location", "." PAGES "/%s", query.length ? query.data : "");
    buffer_free(&query);
}

void handle_legacy(struct request *request)
{
    bool is_page = strncmp(request->path, PAGES, strlen(PAGES)) == 0;
    struct subject subject;
    struct error error;

    if (!find_subject(request, &subject))
        return;

    struct profile *profile = merger_profile(request->server, subject, FRESH_UNLESS_COSTLY, &error);
    if (!profile) {
        refuse_for_now(request, &error);
        return;
    }
    struct buffer query = kept_query(request);
    struct legacy_reply reply =
        legacy_answer(&(struct legacy_source){.profile = profile, .query = query.data},
                      request->path + (is_page ? strlen(PAGES) : 0));
    request->reply.status = (unsigned)reply.status;
    request->reply.content_type = reply.content_type;
    request->reply.body = reply.body;
    buffer_free(&query);
    profile_destroy(profile);
}
