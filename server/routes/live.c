/* Server-sent events. Each viewer reads the stored pulses at its own pace, so a slow one holds up
 * nobody, and a new connection can take up where the last one broke. */
#include <inttypes.h>

#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/parse.h"
#include "server/http/auth.h"
#include "server/http/waiting.h"
#include "server/routes/handlers.h"
#include "server/routes/target.h"
#include "server/store/events.h"

enum {
    HEARTBEAT_S = 10,
    MIN_READ_INTERVAL_US = 100000, /* the least time between reads that were not full */
};

struct live {
    struct reply_stream stream;
    struct request *request;
    struct notifier *notifier;
    struct event_cursor cursor;
    int64_t linger_until_us; /* for a further step of a job that has ended, if nothing was sent */
    int64_t next_read_us;    /* 0 unless the last read took all that there was */
    uint64_t seen_count;     /* before that read */
    bool sent_retry;
    struct buffer *out;
};

static void append_event(int64_t id, const char *data, void *context)
{
    struct live *live = context;

    if (live->cursor.missed)
        buffer_printf(live->out, "event: gap\ndata: {\"missed\":%" PRId64 "}\n\n",
                      live->cursor.missed);
    buffer_printf(live->out, "id: %" PRId64 "\ndata: %s\n\n", id, data);
    live->cursor.missed = live->linger_until_us = 0;
}

/* Many uploads a second must not cost every viewer a query each. */
static int read_events(struct live *live)
{
    struct server *server = live->request->server;
    struct error ignored;

    notifier_wait(&server->stop_notifier, 0, live->next_read_us);
    live->seen_count = notifier_count(live->notifier);
    if (!auth_is_still_valid(live->request))
        return -1;

    int count = store_read_events(server->store, &live->cursor, append_event, live, &ignored);
    live->next_read_us = count < EVENTS_PER_READ ? clock_monotonic_us() + MIN_READ_INTERVAL_US : 0;
    return count;
}

static bool await_events(struct live *live, int64_t heartbeat_us)
{
    int64_t until_us = value_min(heartbeat_us, live->cursor.state ? live->linger_until_us : NONE);

    return !live->next_read_us ||
           waiting_for(live->request, live->notifier, live->seen_count, until_us) != WAIT_ABORTED;
}

static bool next_piece(struct reply_stream *stream, struct buffer *out)
{
    struct live *live = (struct live *)stream;
    int64_t heartbeat_us = clock_monotonic_us() + HEARTBEAT_S * US_PER_S;

    live->out = out;
    if (!live->sent_retry)
        buffer_puts(out, "retry: 1000\n\n");
    live->sent_retry = true;
    do {
        if (!await_events(live, heartbeat_us) || read_events(live) < 0)
            return false;
        if (live->cursor.state && clock_monotonic_us() >= live->linger_until_us) {
            buffer_printf(out, "event: end\ndata: {\"state\":\"%s\"}\n\n", live->cursor.state);
            return false;
        }
        if (clock_monotonic_us() >= heartbeat_us)
            buffer_puts(out, ":\n\n");
    } while (!out->length);
    return true;
}

static void destroy(struct reply_stream *stream)
{
    free(stream);
}

/* An ID of another attempt at the job starts this one from its beginning. */
static bool find_start(struct request *request, int64_t job, int64_t *after)
{
    const char *last = request_header(request, "Last-Event-ID");

    *after = NONE;
    if (!request_int(request, "after", 0, INT64_MAX, after))
        return false;
    if (last && !parse_int(last, 0, INT64_MAX, after))
        return refuse(request, 400, "Last-Event-ID: expected the ID of an event");
    if (known(*after) && *after / EVENTS_PER_JOB != job)
        *after = event_id(job, 0);
    return true;
}

void handle_live(struct request *request)
{
    struct target target;
    int64_t after;

    if (!target_parse(request, request->captures[0], NULL, &target) || !waiting_begin(request) ||
        !target_find(request, &target) || !find_start(request, target.found.job, &after))
        return;

    struct live *live = xcalloc(1, sizeof *live);
    live->stream = (struct reply_stream){next_piece, destroy};
    live->request = request;
    live->notifier = target.notifier;
    live->linger_until_us = known(target.found.step) ? 0 : target.deadline_us;
    live->cursor = (struct event_cursor){.job = target.found.job,
                                         .step = target.found.step,
                                         .node = request_query(request, "node"),
                                         .after = after};
    request->reply.stream = &live->stream;
    reply_header(request, "X-Accel-Buffering", "no");
}
