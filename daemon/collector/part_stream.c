#include "daemon/collector/part_stream.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <utlist.h>

#include "lib/profile/json.h"
#include "lib/util/alloc.h"
#include "lib/util/gzip.h"
#include "lib/util/log.h"

enum {
    MAX_WAITING_BYTES = 16 << 20
};

struct frame {
    uint32_t step;
    enum part_frame_type type;
    struct buffer bytes;
    size_t sent;
    struct frame *prev, *next;
};

struct part_stream {
    int fd;
    struct event *writable, *closed;
    void (*on_change)(void *context);
    void *context;
    struct frame *waiting;
    size_t waiting_bytes;
    bool broken;
};

static void remove_frame(struct part_stream *stream, struct frame *frame)
{
    DL_DELETE(stream->waiting, frame);
    stream->waiting_bytes -= frame->bytes.length;
    buffer_free(&frame->bytes);
    free(frame);
}

static void flush(struct part_stream *stream)
{
    while (stream->waiting && !stream->broken) {
        struct frame *frame = stream->waiting;
        ssize_t sent = send(stream->fd, frame->bytes.data + frame->sent,
                            frame->bytes.length - frame->sent, MSG_DONTWAIT | MSG_NOSIGNAL);

        if (sent < 0 && (errno == EAGAIN || errno == EINTR)) {
            event_add(stream->writable, NULL);
            return;
        }
        if (sent < 0) {
            log_line("cannot pass parts to the reporter: %s", strerror(errno));
            stream->broken = true;
        } else if ((frame->sent += sent) == frame->bytes.length) {
            remove_frame(stream, frame);
        }
    }
    stream->on_change(stream->context);
}

static void on_writable(evutil_socket_t fd, short what, void *stream)
{
    (void)fd, (void)what;
    flush(stream);
}

/* Nothing is ever sent this way, so the stream is readable only at its end. */
static void on_closed(evutil_socket_t fd, short what, void *context)
{
    struct part_stream *stream = context;

    (void)fd, (void)what;
    stream->broken = true;
    stream->on_change(stream->context);
}

static struct buffer encode(const struct step *step, enum part_frame_type type, uint32_t round,
                            struct profile *part)
{
    const struct step_begin *request = &step->request;
    struct buffer json = {0}, bytes = {0};
    struct part_frame header = {
        .version = PART_FRAME_VERSION,
        .type = type,
        .key = request->key,
        .node_count = request->node_count > 0 ? request->node_count : 1,
        .round = round,
        .node_list_bytes = type == FRAME_BEGIN ? strlen(request->node_list) : 0,
    };

    snprintf(header.node, sizeof header.node, "%s", request->node);
    part->part.round = round;
    profile_write_part(part, &json);
    buffer_append(&bytes, &header, sizeof header);
    buffer_append(&bytes, request->node_list, header.node_list_bytes);
    gzip_compress(json.data, json.length, &bytes);
    header.body_bytes = bytes.length - sizeof header - header.node_list_bytes;
    memcpy(bytes.data, &header, sizeof header);
    buffer_free(&json);
    return bytes;
}

static void drop_superseded(struct part_stream *stream, const struct frame *newer)
{
    struct frame *frame, *next;

    if (newer->type == FRAME_LOST)
        return;
    DL_FOREACH_SAFE (stream->waiting, frame, next)
        if (frame->step == newer->step && frame->sent == 0 && frame->type != FRAME_BEGIN &&
            frame->type <= newer->type)
            remove_frame(stream, frame);
}

void part_stream_send(struct part_stream *stream, const struct step *step,
                      enum part_frame_type type, uint32_t round, struct profile *part)
{
    struct frame *frame = xcalloc(1, sizeof *frame);

    frame->step = step->id;
    frame->type = type;
    frame->bytes = encode(step, type, round, part);
    profile_destroy(part);
    drop_superseded(stream, frame);
    DL_APPEND(stream->waiting, frame);
    stream->waiting_bytes += frame->bytes.length;
    flush(stream);
}

struct part_stream *part_stream_create(struct event_base *loop, int fd,
                                       void (*on_change)(void *context), void *context)
{
    struct part_stream *stream = xcalloc(1, sizeof *stream);

    stream->context = context;
    stream->fd = fd;
    stream->on_change = on_change;
    stream->writable = allocated(event_new(loop, fd, EV_WRITE, on_writable, stream));
    stream->closed = allocated(event_new(loop, fd, EV_READ, on_closed, stream));
    event_add(stream->closed, NULL);
    return stream;
}

void part_stream_destroy(struct part_stream *stream)
{
    while (stream->waiting)
        remove_frame(stream, stream->waiting);
    event_free(stream->writable);
    event_free(stream->closed);
    free(stream);
}

bool part_stream_is_empty(const struct part_stream *stream)
{
    return !stream->waiting;
}

bool part_stream_is_broken(const struct part_stream *stream)
{
    return stream->broken;
}

bool part_stream_is_full(const struct part_stream *stream)
{
    return stream->waiting_bytes > MAX_WAITING_BYTES;
}
