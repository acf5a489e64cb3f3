#include "daemon/reporter/dcprofd_link.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/reporter/delivery.h"
#include "daemon/reporter/gather/gather.h"
#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/wire/part_frame.h"

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

static struct outbox_run *run_of(struct outbox *outbox, const struct part_frame *frame)
{
    struct part_source source = {.key = frame->key, .node_count = frame->node_count};

    memcpy(source.node, frame->node, sizeof source.node);
    TERMINATE(source.node);
    TERMINATE(source.key.cluster);
    TERMINATE(source.key.step);
    TERMINATE(source.key.run);
    return outbox_get_run(outbox, &source);
}

/* dcprofd has checked the frame's type and lengths. A step that an earlier reporter has seen is
 * `resumed`: its MPI group died with that reporter and cannot form again, so it uploads directly.
 */
static void take_frame(struct reporter *reporter, const char *data, bool resumed)
{
    struct part_frame frame;

    memcpy(&frame, data, sizeof frame);
    const char *node_list = data + sizeof frame;
    struct outbox_run *run = run_of(&reporter->outbox, &frame);
    bool is_new = frame.type == FRAME_BEGIN && !resumed && !run->parts && !run->group;

    if (frame.type != FRAME_PULSE && frame.type != FRAME_CHECKPOINT)
        run->collecting = frame.type == FRAME_BEGIN;
    if (is_new) {
        char *text = xstrndup(node_list, frame.node_list_bytes);
        gather_begin(reporter, run, text);
        free(text);
    }
    delivery_add(reporter, run,
                 packed_part_create(part_frame_kind(frame.type), frame.round,
                                    node_list + frame.node_list_bytes, frame.body_bytes));
}

static void take_message(struct reporter *reporter, const struct dcprofd_message *message,
                         const char *data)
{
    switch (message->type) {
    case DCPROFD_FRAME:
    case DCPROFD_RESUMED_FRAME:
        take_frame(reporter, data, message->type == DCPROFD_RESUMED_FRAME);
        break;
    case DCPROFD_CAUGHT_UP:
        delivery_start(reporter);
        break;
    case DCPROFD_COLLECTOR_GONE:
        for (struct outbox_run *run = reporter->outbox.runs; run; run = run->next)
            run->collecting = false;
        reporter_wake(reporter);
        break;
    }
}

static void on_readable(struct bufferevent *stream, void *reporter)
{
    struct evbuffer *input = bufferevent_get_input(stream);
    struct dcprofd_message message;

    while (evbuffer_copyout(input, &message, sizeof message) == sizeof message) {
        size_t length = sizeof message + message.length;

        if (message.version != REPORTER_LINK_VERSION) {
            log_line("dcprofd is of another release");
            exit(1);
        }
        if (evbuffer_get_length(input) < length)
            return;
        take_message(reporter, &message,
                     (char *)evbuffer_pullup(input, (ssize_t)length) + sizeof message);
        evbuffer_drain(input, length);
        reporter_ask_dcprofd(REQUEST_ACKNOWLEDGE, 0, -1);
    }
}

static void on_closed(struct bufferevent *stream, short events, void *reporter)
{
    (void)events, (void)reporter;
    event_base_loopbreak(bufferevent_get_base(stream));
}

int dcprofd_link_open(struct reporter *reporter, struct error *error)
{
    if (evutil_make_socket_nonblocking(REPORTER_MESSAGE_FD) < 0 ||
        evutil_make_socket_closeonexec(REPORTER_REQUEST_FD) < 0)
        return error_set(error, "descriptors 3 and 4 are missing; only dcprofd starts this");
    struct bufferevent *stream =
        allocated(bufferevent_socket_new(loop_base(reporter->loop), REPORTER_MESSAGE_FD, 0));
    bufferevent_setcb(stream, on_readable, NULL, on_closed, reporter);
    return bufferevent_enable(stream, EV_READ);
}
