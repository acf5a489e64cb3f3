#include "daemon/reporter/dcprofd_link.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/reporter/delivery.h"
#include "lib/util/alloc.h"
#include "lib/util/fd_passing.h"
#include "lib/util/log.h"
#include "lib/wire/part_frame.h"
#include "lib/wire/reporter_link.h"

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

static struct {
    struct outbox *outbox;
    step_handler *on_step;
    struct bufferevent *notices;
    uint32_t relays_started;
} dcprofd;

static int request(enum request_type type, uint32_t relay, int fd)
{
    struct request message = {type, relay};

    return fd_passing_send(REPORTER_REQUEST_FD, &message, sizeof message, fd) < 0 ? -1 : 0;
}

static struct run *run_of(const struct part_frame *frame)
{
    struct part_source source = {.key = frame->key, .node_count = frame->node_count};

    memcpy(source.node, frame->node, sizeof source.node);
    TERMINATE(source.node);
    TERMINATE(source.key.cluster);
    TERMINATE(source.key.step);
    TERMINATE(source.key.run);
    return outbox_run(dcprofd.outbox, &source);
}

/* dcprofd has checked the frame's type and lengths. A resumed step's group is gone for good. */
static void take_frame(const char *data, bool resumed)
{
    struct part_frame frame;

    memcpy(&frame, data, sizeof frame);
    const char *node_list = data + sizeof frame;
    struct run *run = run_of(&frame);
    bool is_new = frame.type == FRAME_BEGIN && !resumed && !run->parts && !run->group;

    if (frame.type != FRAME_PULSE && frame.type != FRAME_CHECKPOINT)
        run->collecting = frame.type == FRAME_BEGIN;
    if (is_new) {
        char *text = xstrndup(node_list, frame.node_list_bytes);
        dcprofd.on_step(run, text);
        free(text);
    }
    delivery_add(run, part_create(part_frame_kind(frame.type), frame.round,
                                  node_list + frame.node_list_bytes, frame.body_bytes));
}

static void take_notice(const struct notice *notice, const char *data)
{
    switch (notice->type) {
    case NOTICE_FRAME:
    case NOTICE_RESUMED_FRAME:
        take_frame(data, notice->type == NOTICE_RESUMED_FRAME);
        break;
    case NOTICE_CAUGHT_UP:
        delivery_resume();
        break;
    case NOTICE_COLLECTOR_GONE:
        for (struct run *run = dcprofd.outbox->runs; run; run = run->next)
            run->collecting = false;
        delivery_poke();
        break;
    }
}

static void on_readable(struct bufferevent *stream, void *unused)
{
    struct evbuffer *input = bufferevent_get_input(stream);
    struct notice notice;

    (void)unused;
    while (evbuffer_copyout(input, &notice, sizeof notice) == sizeof notice) {
        size_t length = sizeof notice + notice.length;

        if (notice.version != REPORTER_LINK_VERSION) {
            log_line("dcprofd is of another release");
            exit(1);
        }
        if (evbuffer_get_length(input) < length)
            return;
        take_notice(&notice, (char *)evbuffer_pullup(input, (ssize_t)length) + sizeof notice);
        evbuffer_drain(input, length);
        request(REQUEST_ACKNOWLEDGE, 0, -1);
    }
}

static void on_closed(struct bufferevent *stream, short events, void *unused)
{
    (void)stream, (void)events, (void)unused;
    event_base_loopbreak(loop_base());
}

int dcprofd_link_init(struct outbox *outbox, step_handler *on_step, struct error *error)
{
    if (evutil_make_socket_nonblocking(REPORTER_NOTICE_FD) < 0 ||
        evutil_make_socket_closeonexec(REPORTER_REQUEST_FD) < 0)
        return error_set(error, "descriptors 3 and 4 are missing; only dcprofd starts this");
    dcprofd.outbox = outbox;
    dcprofd.on_step = on_step;
    dcprofd.notices = allocated(bufferevent_socket_new(loop_base(), REPORTER_NOTICE_FD, 0));
    bufferevent_setcb(dcprofd.notices, on_readable, NULL, on_closed, NULL);
    return bufferevent_enable(dcprofd.notices, EV_READ);
}

void dcprofd_link_report_idle(void)
{
    request(REQUEST_IDLE, 0, -1);
}

int dcprofd_link_start_relay(uint32_t *number, struct error *error)
{
    int sockets[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_errno(error, "cannot start a relay");
    *number = ++dcprofd.relays_started;
    /* Should this fail, the socket closes, as if the relay had died. */
    request(REQUEST_START_RELAY, *number, sockets[1]);
    close(sockets[1]);
    return sockets[0];
}

void dcprofd_link_kill_relay(uint32_t number)
{
    request(REQUEST_KILL_RELAY, number, -1);
}
