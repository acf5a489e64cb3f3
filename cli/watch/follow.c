#include "cli/watch/follow.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/client/client.h"
#include "cli/client/fetch.h"
#include "cli/client/queue.h"
#include "cli/watch/events.h"
#include "lib/profile/json.h"
#include "lib/util/clock.h"
#include "lib/util/log.h"

enum {
    SILENCE_TIMEOUT_S = 45, /* the server sends something every 10 s, or answers a wait */
    MAX_POLL_S = 15,
    MAX_OUTAGE_S = 900,
    MAX_RETRY_PAUSE_S = 5,
    NODE_PATIENCE_S = 8, /* just short of the first sign of life on a stream without pulses */
};

struct follower {
    const struct job_name *name;
    const struct load_options *options;
    const char *node;
    struct watcher *watcher;
    struct client *client;
    struct event_reader reader;
    enum queue_state queue; /* as last seen */
    double poll_s;          /* how long the next request waits for something to send */
    double unheard_s;       /* for which the job has run without a pulse */
    double outage_s;
    int64_t streaming_since_us; /* 0 until the server has sent something */
    bool reached, ended, partial, doubted_node;
};

enum outcome {
    DONE,
    FAILED,
    AGAIN
};

static void take_pulse(struct watcher *watcher, const char *data)
{
    struct json_object *object;
    struct pulse pulse;
    struct error error;

    record_init(pulse_columns, &pulse);
    if (json_parse((struct json_slice){data, strlen(data)}, &object, &error) < 0 ||
        record_from_json(pulse_columns, &pulse, object, &error) < 0 ||
        ((!pulse.step || !pulse.run || !pulse.part.node) && error_set(&error, "it has no name"))) {
        log_line("cannot read a pulse: %s", error.text);
        record_clear(pulse_columns, &pulse);
    } else {
        watcher_add(watcher, &pulse);
    }
    json_object_put(object);
}

static bool on_event(const char *type, const char *data, void *context)
{
    struct follower *follower = context;

    follower->outage_s = 0;
    if (!type[0]) {
        take_pulse(follower->watcher, data);
        follower->poll_s = 0;
    } else if (strcmp(type, "gap") == 0) {
        log_line("the server no longer has every pulse since the last line; the next lines average "
                 "over the gap");
    } else if (strcmp(type, "end") == 0) {
        follower->ended = true;
        follower->partial = strstr(data, "partial");
    }
    return !watcher_is_full(follower->watcher) && !ferror(stdout);
}

/* The server knows the job by now, so a node that stays silent may well be misspelt. */
static void doubt_silent_node(struct follower *follower)
{
    int64_t now_us = clock_monotonic_us();

    if (!follower->streaming_since_us)
        follower->streaming_since_us = now_us;
    if (!follower->node || follower->doubted_node || follower->watcher->display.lines > 0 ||
        now_us - follower->streaming_since_us < NODE_PATIENCE_S * US_PER_S)
        return;
    follower->doubted_node = true;
    log_line("no node called %s has sent a pulse for job %s yet; still waiting. Without --node, "
             "watch shows those that have",
             follower->node, follower->name->job);
}

static bool on_data(const char *data, size_t length, void *context)
{
    struct follower *follower = context;
    bool go_on = event_reader_feed(data, length, &follower->reader);

    doubt_silent_node(follower);
    return go_on;
}

/* Having waited for the job to start, we want all of it rather than only the newest. */
static int listen_once(struct follower *follower, struct http_response *response,
                       struct error *error)
{
    const struct buffer *last_id = &follower->reader.last_id;
    struct buffer path = {0};

    fetch_path(&path, follower->name, "/live", follower->options, follower->poll_s);
    url_append_query(&path, "node", follower->node);
    url_append_query(&path, "after",
                     last_id->length        ? last_id->data
                     : follower->poll_s > 0 ? "0"
                                            : NULL);
    event_reader_restart(&follower->reader);
    follower->ended = false;

    struct http_request request = {.path = path.data,
                                   .silence_timeout_s = SILENCE_TIMEOUT_S,
                                   .on_data = on_data,
                                   .context = follower};
    int status = client_send(follower->client, request, response, error);
    buffer_free(&path);
    return status;
}

static enum outcome poll_longer(struct follower *follower)
{
    follower->poll_s = fmin(fmax(0.5, 2 * follower->poll_s), MAX_POLL_S);
    return AGAIN;
}

static enum outcome on_absent(struct follower *follower)
{
    enum queue_state before = follower->queue;

    follower->queue = queue_state_of(follower->name, follower->options->cluster);
    if (follower->queue == QUEUE_PENDING) {
        if (before != QUEUE_PENDING)
            log_line("waiting for job %s to start", follower->name->job);
        return poll_longer(follower);
    }
    if (before == QUEUE_RUNNING)
        follower->unheard_s += follower->poll_s;

    /* A job that has just left the queue gets one more look: its parts may be on their way. */
    double patience_s = follower->options->wait_s - follower->unheard_s;
    if (patience_s <= 0 || (follower->queue == QUEUE_ABSENT && before == QUEUE_ABSENT))
        return FAILED;
    follower->poll_s = fmin(patience_s, 3);
    return AGAIN;
}

/* Every step so far has ended, but an allocation may start more. */
static enum outcome on_end(struct follower *follower)
{
    watcher_flush(follower->watcher);
    if (follower->name->step[0] || follower->watcher->batch_ended || follower->options->run ||
        queue_state_of(follower->name, follower->options->cluster) == QUEUE_ABSENT)
        return DONE;
    return poll_longer(follower);
}

static enum outcome on_outage(struct follower *follower, const struct error *error)
{
    double pause_s = fmin(0.2 + follower->outage_s / 2, MAX_RETRY_PAUSE_S);

    if (!follower->reached || follower->outage_s > MAX_OUTAGE_S)
        return FAILED;
    if (follower->outage_s == 0)
        log_line("%s; trying again", error->text);
    usleep((useconds_t)(pause_s * US_PER_S));
    follower->outage_s += pause_s;
    return AGAIN;
}

static enum outcome attempt(struct follower *follower, struct error *error)
{
    struct http_response response;
    bool broke = listen_once(follower, &response, error) < 0;
    long status = response.status;

    if (!broke && status == 200)
        error_set(error, "the server ended the stream");
    else if (!broke)
        http_response_error(&response, error);
    buffer_free(&response.body);

    follower->reached |= status == 200 || status == 404;
    if (watcher_is_full(follower->watcher) || ferror(stdout))
        return DONE;
    if (follower->ended)
        return on_end(follower);
    if (broke || status == 200 || status == 429 || status >= 500)
        return on_outage(follower, error);
    return status == 404 ? on_absent(follower) : FAILED;
}

int follow_job(const struct job_name *name, const struct load_options *options, const char *node,
               struct watcher *watcher, struct error *error)
{
    struct follower follower = {
        name, options, node, watcher, client_open(error), .reader = {on_event, &follower}};
    enum outcome outcome = follower.client ? AGAIN : FAILED;

    watcher->findings = follower.client ? &follower.client->config.findings : NULL;
    watcher->sees_whole_job = !name->step[0] && !node;
    while (outcome == AGAIN)
        outcome = attempt(&follower, error);
    event_reader_free(&follower.reader);
    client_close(follower.client);

    if (outcome == DONE && follower.ended && node && watcher->display.lines == 0)
        return error_set(error, "no node called %s sent a pulse for job %s", node, name->job);
    if (outcome == DONE && follower.ended)
        log_line("%s%s%s has ended%s; more: dcprof report %s%s%s", name->job,
                 name->step[0] ? "." : "", name->step,
                 follower.partial ? ", with figures missing" : "", name->job,
                 name->step[0] ? "." : "", name->step);
    return outcome == DONE ? 0 : -1;
}
