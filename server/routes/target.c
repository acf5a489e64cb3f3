#include "server/routes/target.h"

#include <stdlib.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "server/http/waiting.h"

enum {
    MAX_WAIT_S = 50 /* proxies commonly give up after a minute */
};

bool target_parse(struct request *request, const char *job, const char *step, struct target *target)
{
    char *name = xasprintf("%s%s%s", job, step ? "." : "", step ? step : "");
    int64_t wait_us = 0;

    *target = (struct target){.lookup = {.scope = request->viewer.scope,
                                         .cluster = request_query(request, "cluster"),
                                         .run = request_query(request, "run")}};
    bool valid = job_name_parse(name, &target->lookup.name) ||
                 refuse(request, 400,
                        "'%s' is not a job such as 123, 123.0, 123.batch, 123_4 or 123+1", name);
    free(name);
    if (!valid || !request_seconds(request, "wait", &wait_us))
        return false;
    target->notifier = server_job_notifier(request->server, target->lookup.name.id);
    target->deadline_us = clock_monotonic_us() + value_min(wait_us, MAX_WAIT_S * US_PER_S);
    return true;
}

static bool look(struct request *request, struct target *target)
{
    struct error error;

    target->seen_count = notifier_count(target->notifier);
    return store_find(request->server->store, &target->lookup, &target->found, &error) == 0 ||
           refuse_for_now(request, &error);
}

static bool is_there(const struct target *target)
{
    return known(target->lookup.name.step[0] ? target->found.step : target->found.job);
}

/* Another user's job gets the same words as one that does not exist. */
static bool refuse_absent(struct request *request, const struct target *target)
{
    const struct job_name *name = &target->lookup.name;
    struct buffer steps = {0};
    struct error error;

    if (!known(target->found.job))
        return refuse(request, 404,
                      "no profile of job %s: it ran without --dcprof, has not reported yet, or is "
                      "not yours; next time add --dcprof to srun, sbatch or salloc",
                      name->job);
    if (store_name_steps(request->server->store, target->found.job, &steps, &error) < 0)
        refuse_for_now(request, &error);
    else
        refuse(request, 404, "no profile of step %s.%s; that job has profiles of: %s", name->job,
               name->step, steps.length ? steps.data : "no step");
    buffer_free(&steps);
    return false;
}

static bool wait_and_look(struct request *request, struct target *target, int64_t until_us)
{
    if (!waiting_begin(request))
        return false;
    if (waiting_for(request, target->notifier, target->seen_count, until_us) == WAIT_ABORTED)
        return refuse(request, 503, "the server is stopping");
    return look(request, target);
}

bool target_find(struct request *request, struct target *target)
{
    bool looked = look(request, target);

    while (looked && !is_there(target) && clock_monotonic_us() < target->deadline_us)
        looked = wait_and_look(request, target, target->deadline_us);
    return looked && (is_there(target) || refuse_absent(request, target));
}

bool target_await(struct request *request, struct target *target, int64_t until_us)
{
    return wait_and_look(request, target, until_us) &&
           (is_there(target) || target_find(request, target));
}

struct subject target_subject(const struct target *target)
{
    return known(target->found.step) ? (struct subject){SUBJECT_STEP, target->found.step}
                                     : (struct subject){SUBJECT_JOB, target->found.job};
}
