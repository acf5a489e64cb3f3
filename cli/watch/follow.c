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
#include "lib/util/text.h"

enum {
    SILENCE_TIMEOUT_S = 45, /* the server sends something every 10 s, or answers a wait */
    MAX_POLL_S = 15,
    MAX_OUTAGE_S = 900,
    MAX_RETRY_PAUSE_S = 5,
    SILENT_NODE_WARNING_S = 8, /* just before the first heartbeat of a stream without pulses */
};

struct job_stream {
    const struct job_name *name;
    const struct load_options *options;
    const char *node;
    struct watcher *watcher;
    struct client *client;
    struct event_reader reader;
    enum queue_state queue; /* as last seen */
    double poll_s;          /* how long the next request waits for something to send */
    double no_pulse_s;      /* for which the job has run without a pulse */
    double outage_s;
    int64_t streaming_since_us; /* 0 until the server has sent something */
    bool reached, ended, partial, has_warned_of_node;
};

static void read_pulse(struct watcher *watcher, const char *data)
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

static bool ended_partial(const char *end_event)
{
    struct json_object *object = json_tokener_parse(end_event);
    bool is_partial = text_equal(answer_text(object, "state"), "partial");

    json_object_put(object);
    return is_partial;
}

static bool on_event(const char *type, const char *data, void *context)
{
    struct job_stream *stream = context;

    stream->outage_s = 0;
    if (!type[0]) {
        read_pulse(stream->watcher, data);
        stream->poll_s = 0;
    } else if (strcmp(type, "gap") == 0) {
        log_line("the server no longer has every pulse since the last line; the next lines average "
                 "over the gap");
    } else if (strcmp(type, "end") == 0) {
        stream->ended = true;
        stream->partial = ended_partial(data);
    }
    return !watcher_is_full(stream->watcher) && !ferror(stdout);
}

/* The server knows the job by now, so a node that stays silent may well be misspelt. */
static void warn_of_silent_node(struct job_stream *stream)
{
    int64_t now_us = clock_monotonic_us();

    if (!stream->streaming_since_us)
        stream->streaming_since_us = now_us;
    if (!stream->node || stream->has_warned_of_node || stream->watcher->display.lines > 0 ||
        now_us - stream->streaming_since_us < SILENT_NODE_WARNING_S * US_PER_S)
        return;
    stream->has_warned_of_node = true;
    log_line("no node called %s has sent a pulse for job %s yet; still waiting. Without --node, "
             "watch shows those that have",
             stream->node, stream->name->job);
}

static bool on_data(const char *data, size_t length, void *context)
{
    struct job_stream *stream = context;
    bool go_on = event_reader_feed(data, length, &stream->reader);

    warn_of_silent_node(stream);
    return go_on;
}

/* After waiting for the job to start, ask for every pulse from the first, not only the newest. */
static int listen_once(struct job_stream *stream, struct http_response *response,
                       struct error *error)
{
    const struct buffer *last_id = &stream->reader.last_id;
    struct buffer path = {0};

    fetch_path(&path, stream->name, "/live", stream->options, stream->poll_s);
    url_append_query(&path, "node", stream->node);
    url_append_query(&path, "after",
                     last_id->length      ? last_id->data
                     : stream->poll_s > 0 ? "0"
                                          : NULL);
    event_reader_restart(&stream->reader);
    stream->ended = false;

    struct http_request request = {.path = path.data,
                                   .silence_timeout_s = SILENCE_TIMEOUT_S,
                                   .on_data = on_data,
                                   .context = stream};
    int status = client_send(stream->client, request, response, error);
    buffer_free(&path);
    return status;
}

static enum attempt_result poll_longer(struct job_stream *stream)
{
    stream->poll_s = fmin(fmax(0.5, 2 * stream->poll_s), MAX_POLL_S);
    return ATTEMPT_RETRY;
}

static enum attempt_result on_not_found(struct job_stream *stream)
{
    enum queue_state before = stream->queue;

    stream->queue = queue_state_of(stream->name, stream->options->cluster);
    if (stream->queue == QUEUE_PENDING) {
        if (before != QUEUE_PENDING)
            log_line("waiting for job %s to start", stream->name->job);
        return poll_longer(stream);
    }
    if (before == QUEUE_RUNNING)
        stream->no_pulse_s += stream->poll_s;

    /* Ask once more for a job that has just left the queue: its parts may still be on their way. */
    double wait_left_s = stream->options->wait_s - stream->no_pulse_s;
    if (wait_left_s <= 0 || (stream->queue == QUEUE_ABSENT && before == QUEUE_ABSENT))
        return ATTEMPT_FAILED;
    stream->poll_s = fmin(wait_left_s, 3);
    return ATTEMPT_RETRY;
}

/* Every step so far has ended, but an allocation may start more. */
static enum attempt_result on_end(struct job_stream *stream)
{
    watcher_flush(stream->watcher);
    if (stream->name->step[0] || stream->watcher->batch_ended || stream->options->run ||
        queue_state_of(stream->name, stream->options->cluster) == QUEUE_ABSENT)
        return ATTEMPT_DONE;
    return poll_longer(stream);
}

static enum attempt_result on_outage(struct job_stream *stream, const struct error *error)
{
    double pause_s = fmin(0.2 + stream->outage_s / 2, MAX_RETRY_PAUSE_S);

    if (!stream->reached || stream->outage_s > MAX_OUTAGE_S)
        return ATTEMPT_FAILED;
    if (stream->outage_s == 0)
        log_line("%s; trying again", error->text);
    usleep((useconds_t)(pause_s * US_PER_S));
    stream->outage_s += pause_s;
    return ATTEMPT_RETRY;
}

static enum attempt_result attempt(struct job_stream *stream, struct error *error)
{
    struct http_response response;
    bool broke = listen_once(stream, &response, error) < 0;
    long status = response.status;

    if (!broke && status == 200)
        error_set(error, "the server ended the stream");
    else if (!broke)
        http_response_error(&response, error);
    buffer_free(&response.body);

    stream->reached |= status == 200 || status == 404;
    if (watcher_is_full(stream->watcher) || ferror(stdout))
        return ATTEMPT_DONE;
    if (stream->ended)
        return on_end(stream);
    if (broke || status == 200 || status == 429 || status >= 500)
        return on_outage(stream, error);
    return status == 404 ? on_not_found(stream) : ATTEMPT_FAILED;
}

int follow_job(const struct job_name *name, const struct load_options *options, const char *node,
               struct watcher *watcher, struct error *error)
{
    struct job_stream stream = {
        name, options, node, watcher, client_open(error), .reader = {on_event, &stream}};
    enum attempt_result result = stream.client ? ATTEMPT_RETRY : ATTEMPT_FAILED;

    watcher->findings = stream.client ? &stream.client->config.findings : NULL;
    watcher->sees_whole_job = !name->step[0] && !node;
    while (result == ATTEMPT_RETRY)
        result = attempt(&stream, error);
    event_reader_free(&stream.reader);
    client_close(stream.client);

    if (result == ATTEMPT_DONE && stream.ended && node && watcher->display.lines == 0)
        return error_set(error, "no node called %s sent a pulse for job %s", node, name->job);
    if (result == ATTEMPT_DONE && stream.ended)
        log_line("%s%s%s has ended%s; more: dcprof report %s%s%s", name->job,
                 name->step[0] ? "." : "", name->step,
                 stream.partial ? ", with figures missing" : "", name->job,
                 name->step[0] ? "." : "", name->step);
    return result == ATTEMPT_DONE ? 0 : -1;
}
