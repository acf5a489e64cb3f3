/* The caller, and the jobs that they may see. */
#include "server/store/list.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/util/account.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"
#include "server/heap.h"
#include "server/merge/merger.h"
#include "server/routes/handlers.h"

enum {
    DEFAULT_PAGE = 50,
    MAX_PAGE = 1000,
    REFRESH_BUDGET_US = 250000, /* for the running jobs on one page of a list */
};

/* The uid has an index and outlives a renaming; the stored name finds users who have left. */
static void filter_by_user(struct job_filter *filter, const char *name)
{
    struct account account;
    struct error ignored;

    if (name && !known(filter->uid) && account_by_name(name, &account, &ignored) == 0)
        filter->uid = account.uid;
    else
        filter->user = name;
}

static bool read_owner(struct request *request, struct job_filter *filter)
{
    const struct access_scope *scope = &request->viewer.scope;
    bool mine = false, all = false;

    if (!request_flag(request, "mine", &mine) || !request_flag(request, "all", &all))
        return false;
    if (!known(scope->uid))
        return refuse(request, 403, "a shared link shows only its own job");
    if (all && !scope->everyone)
        return refuse(request, 403, "only admins and support staff may list everyone's jobs");
    filter->uid = mine || !scope->everyone ? scope->uid : NONE;
    filter_by_user(filter, request_query(request, "user"));
    return true;
}

static bool read_choices(struct request *request, struct job_filter *filter)
{
    const char *sort = request_query(request, "sort");

    filter->by_loss = text_equal(sort, "lost");
    if (sort && !filter->by_loss && !text_equal(sort, "start"))
        return refuse(request, 400, "sort: expected start or lost");
    if (filter->state && !text_equal(filter->state, "running") &&
        !text_equal(filter->state, "complete") && !text_equal(filter->state, "partial"))
        return refuse(request, 400, "state: expected running, complete or partial");
    return true;
}

static bool read_outcomes(struct request *request, struct job_filter *filter)
{
    const char *list = request_query(request, "outcome");

    for (int i = 0; list; i++) {
        int length = (int)strcspn(list, ",");

        if (i < MAX_OUTCOMES)
            snprintf(filter->outcomes[i], sizeof filter->outcomes[i], "%.*s", length, list);
        if (i == MAX_OUTCOMES || outcome_order(filter->outcomes[i]) < 0)
            return refuse(request, 400, "outcome: expected some of %s, with commas between",
                          JOB_OUTCOMES);
        list = list[length] ? list + length + 1 : NULL;
    }
    return true;
}

/* Returns whether it merged the job. */
static bool refresh_row(struct server *server, struct json_object *row, int64_t deadline_us)
{
    struct subject job = {SUBJECT_JOB, NONE};
    struct buffer packed = {0};
    struct error ignored;
    bool large;

    if (!text_equal(json_object_get_string(json_object_object_get(row, "state")), "running") ||
        store_outdated_job(server->store,
                           json_object_get_string(json_object_object_get(row, "cluster")),
                           json_object_get_int64(json_object_object_get(row, "id")),
                           json_object_get_string(json_object_object_get(row, "run")), &job.key,
                           &large, &ignored) < 0 ||
        !known(job.key))
        return false;
    if (large || clock_monotonic_us() > deadline_us) {
        store_make_job_due(server->store, job.key, clock_wall_us(), &ignored);
        return false;
    }

    int status = merger_fetch(server, job, FRESH, &packed, &ignored);
    buffer_free(&packed);
    return status == 0;
}

/* Brings the running jobs among a list's rows up to date, and leaves what would take long to the
 * background. Returns whether the list is worth reading again. */
static bool refresh_running_jobs(struct server *server, struct json_object *rows)
{
    int64_t deadline_us = clock_monotonic_us() + REFRESH_BUDGET_US;
    bool merged = false;

    for (size_t i = 0; i < json_object_array_length(rows); i++)
        merged |= refresh_row(server, json_object_array_get_idx(rows, i), deadline_us);
    return merged;
}

void handle_list(struct request *request)
{
    struct error error;
    struct job_filter filter = {
        .since_us = NONE,
        .until_us = NONE,
        .cluster = request_query(request, "cluster"),
        .name = request_query(request, "name"),
        .state = request_query(request, "state"),
        .node = request_query(request, "node"),
        .mount = request_query(request, "mount"),
        .finding = request_query(request, "finding"),
        .search = request_query(request, "q"),
        .limit = DEFAULT_PAGE,
        .cursor = request_query(request, "cursor"),
    };

    if (!read_owner(request, &filter) || !read_choices(request, &filter) ||
        !read_outcomes(request, &filter) || !request_seconds(request, "since", &filter.since_us) ||
        !request_seconds(request, "until", &filter.until_us) ||
        !request_int(request, "limit", 1, MAX_PAGE, &filter.limit))
        return;

    heap_set_cache(true); /* a search allocates for each job that it looks at */
    struct json_object *page = store_list_jobs(request->server->store, &filter, &error);
    if (page && refresh_running_jobs(request->server, json_object_object_get(page, "jobs"))) {
        json_object_put(page);
        page = store_list_jobs(request->server->store, &filter, &error);
    }
    if (!page && errno == EINVAL)
        refuse(request, 400, "%s", error.text);
    else
        reply_json(request, page, &error);
    heap_set_cache(false);
}

void handle_me(struct request *request)
{
    static const char *const methods[] = {
        [AUTH_MUNGE] = "munge", [AUTH_LINK] = "link", [AUTH_PROXY] = "proxy"};
    const struct viewer *viewer = &request->viewer;
    struct json_object *me = allocated(json_object_new_object());

    json_object_object_add(me, "user", json_from_text(viewer->name[0] ? viewer->name : NULL));
    json_object_object_add(
        me, "uid", known(viewer->scope.uid) ? json_object_new_int64(viewer->scope.uid) : NULL);
    json_object_object_add(me, "staff", json_object_new_boolean(viewer->scope.everyone));
    json_object_object_add(me, "admin", json_object_new_boolean(viewer->admin));
    json_object_object_add(me, "via", json_from_text(methods[viewer->method]));
    json_object_object_add(me, "version", json_from_text(DCPROF_VERSION));
    reply_json(request, me, NULL);
}
