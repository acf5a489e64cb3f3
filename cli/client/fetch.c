#include "cli/client/fetch.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/client/client.h"
#include "cli/client/queue.h"
#include "lib/profile/json.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

enum {
    POLL_S = 30,         /* the longest that one request waits */
    CLOSING_GRACE_S = 3, /* for an answer, beyond the wait */
    MAX_QUEUE_PAUSE_S = 30,
};

#define LATER "the profile will be delivered later: dcprof report "

struct fetch {
    const struct job_name *name;
    const struct load_options *options;
    char title[80];
    struct client *client;
    int64_t deadline_us;
    struct http_response response;
    bool reached; /* the server has answered before */
    double queue_pause_s;
};

void fetch_path(struct buffer *path, const struct job_name *name, const char *tail,
                const struct load_options *options, double wait_s)
{
    char seconds[32];

    buffer_puts(path, "/api/v1/jobs/");
    url_append_escaped(path, name->job);
    buffer_puts(path, name->step[0] ? "." : "");
    url_append_escaped(path, name->step);
    buffer_puts(path, tail);
    url_append_query(path, "cluster", options->cluster);
    url_append_query(path, "run", options->run);
    snprintf(seconds, sizeof seconds, "%.3f", wait_s);
    url_append_query(path, "wait", wait_s > 0 ? seconds : NULL);
}

static double seconds_left(const struct fetch *fetch)
{
    return (double)(fetch->deadline_us - clock_monotonic_us()) / US_PER_S;
}

/* Returns false instead if the wait is over. */
static bool pause_for(const struct fetch *fetch, double seconds)
{
    if (seconds_left(fetch) <= 0)
        return false;
    usleep((useconds_t)(fmax(0, fmin(seconds, seconds_left(fetch))) * US_PER_S));
    return true;
}

static int send_request(struct fetch *fetch, struct error *error)
{
    double wait_s = fetch->options->wait_s > 0 ? fmax(0.001, fmin(seconds_left(fetch), POLL_S)) : 0;
    struct buffer path = {0};

    fetch_path(&path, fetch->name, "", fetch->options, wait_s);
    buffer_free(&fetch->response.body);

    struct http_request request = {
        .path = path.data,
        .timeout_s = fetch->options->is_srun_summary ? wait_s + CLOSING_GRACE_S : 0};
    int status = client_send(fetch->client, request, &fetch->response, error);
    buffer_free(&path);
    return status;
}

/* The server calls a job complete when all its steps so far have ended, but an allocation may start
 * more. So wait while Slurm still lists the job, unless this command runs inside it. */
static bool may_start_more_steps(const struct fetch *fetch)
{
    const struct job_name *name = fetch->name;

    return fetch->options->wait_s > 0 && !name->step[0] && !fetch->options->run &&
           !text_equal(getenv("SLURM_JOB_ID"), name->job) &&
           queue_state_of(name, fetch->options->cluster) != QUEUE_ABSENT;
}

static enum attempt_result on_server_error(struct fetch *fetch, struct error *error)
{
    if (fetch->options->is_srun_summary) {
        struct error cause = *error;

        error_set(error, "%s; " LATER "%s", cause.text, fetch->title);
        return ATTEMPT_FAILED;
    }
    return fetch->reached && pause_for(fetch, 1) ? ATTEMPT_RETRY : ATTEMPT_FAILED;
}

static enum attempt_result on_unfinished(struct fetch *fetch, struct error *error)
{
    double wait_s = fetch->options->wait_s;

    if (seconds_left(fetch) > 0)
        return ATTEMPT_RETRY;
    if (fetch->options->is_srun_summary)
        error_set(error, "the profile is not ready after %g s; try later: dcprof report %s", wait_s,
                  fetch->title);
    else if (fetch->response.status != 404)
        error_prefix(error, "gave up after %g s", wait_s);
    else if (queue_state_of(fetch->name, fetch->options->cluster) == QUEUE_PENDING)
        error_set(error, "job %s has not started; --wait SECONDS waits for it", fetch->name->job);
    return ATTEMPT_FAILED;
}

static enum attempt_result attempt(struct fetch *fetch, struct error *error)
{
    if (send_request(fetch, error) < 0)
        return errno == EACCES ? ATTEMPT_FAILED : on_server_error(fetch, error);

    long status = fetch->response.status;
    fetch->reached = true;
    if (status == 200 && may_start_more_steps(fetch)) {
        fetch->queue_pause_s = fmin(2 * fetch->queue_pause_s, MAX_QUEUE_PAUSE_S);
        error_set(error, "gave up after %g s: job %s is still running", fetch->options->wait_s,
                  fetch->title);
        return pause_for(fetch, fetch->queue_pause_s) ? ATTEMPT_RETRY : ATTEMPT_FAILED;
    }
    if (status == 200)
        return ATTEMPT_DONE;
    http_response_error(&fetch->response, error);
    if (status == 202 || status == 404) {
        /* dcprof-server holds the request during a wait. A proxy might answer at once, so pause
         * before asking again. */
        pause_for(fetch, 0.05);
        return on_unfinished(fetch, error);
    }
    return status == 429 || status >= 500 ? on_server_error(fetch, error) : ATTEMPT_FAILED;
}

struct profile *fetch_profile(const struct job_name *name, const struct load_options *options,
                              struct error *error)
{
    struct fetch fetch = {
        .name = name,
        .options = options,
        .client = client_open(error),
        .deadline_us = clock_monotonic_us() + (int64_t)(options->wait_s * US_PER_S),
        .queue_pause_s = 0.25,
    };
    enum attempt_result result = fetch.client ? ATTEMPT_RETRY : ATTEMPT_FAILED;
    struct profile *profile = NULL;

    snprintf(fetch.title, sizeof fetch.title, "%s%s%s", name->job, name->step[0] ? "." : "",
             name->step);
    while (result == ATTEMPT_RETRY)
        result = attempt(&fetch, error);
    if (result == ATTEMPT_DONE)
        profile = profile_read_json(fetch.response.body.data, fetch.response.body.length, error);
    buffer_free(&fetch.response.body);
    client_close(fetch.client);
    return profile;
}
