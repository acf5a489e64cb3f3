/* dcprofd's side of the collector. Frames are always read at once, so that nothing downstream can
 * hold the collector up, and are passed on only when whole. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/supervisor/listener.h"
#include "daemon/supervisor/supervisor.h"
#include "lib/util/log.h"
#include "lib/wire/refusal.h"

enum {
    READ_BYTES = 64 * 1024
};

static void note_alive(struct supervisor *supervisor)
{
    supervisor->collector_silent = false;
    close_and_clear(&supervisor->probe_fd);
}

static void refuse_steps(const char *reason)
{
    refuse_waiting_steps(STEP_LISTENER_FD, reason);
}

void collector_start(struct supervisor *supervisor, int64_t now)
{
    int stream[2] = {-1, -1};

    /* Should this fail, the child finds no descriptor 4 and says so. */
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream);
    struct spawn how = {.config_path = supervisor->config_path,
                        .fds = {STEP_LISTENER_FD, stream[1]},
                        .without_network = true,
                        .on_failure = refuse_steps};
    supervisor->frame_fd = stream[0];
    note_alive(supervisor);
    if (!child_start(&supervisor->collector, &how, now))
        close_and_clear(&supervisor->frame_fd);
    close_and_clear(&stream[1]);
}

/* A collector that hangs, for example while it reads a dead fabric's counters, would delay every
 * later step on the node and keep its BPF programs attached. A lack of frames does not prove a
 * hang, because steps may send pulses only rarely. So when the collector is silent, or a step is
 * waiting for it, dcprofd opens a probe connection. If the collector has not accepted that by the
 * next check, it is killed. */
void collector_check_liveness(struct supervisor *supervisor, int64_t now)
{
    if (!supervisor->collector.pid || supervisor->collector.is_stuck ||
        supervisor->collector.dead_by != NEVER)
        return;
    if (supervisor->probe_fd >= 0 && !listener_probe_is_answered(supervisor->probe_fd)) {
        supervisor->collector.kill_at = now;
        return;
    }
    close_and_clear(&supervisor->probe_fd);
    if (listener_has_waiting_step() ||
        (supervisor->collector_silent && backlog_has_open_step(&supervisor->backlog)))
        supervisor->probe_fd = listener_probe();
    supervisor->collector_silent = true;
}

static int queue_whole_frames(struct supervisor *supervisor)
{
    struct buffer *frames = &supervisor->frames;
    size_t done = 0;
    ssize_t length;

    while ((length = backlog_frame_length(frames->data + done, frames->length - done)) > 0) {
        backlog_add(&supervisor->backlog, DCPROFD_FRAME, frames->data + done, (size_t)length);
        done += (size_t)length;
    }
    if (done > 0)
        memmove(frames->data, frames->data + done, frames->length - done);
    buffer_set_length(frames, frames->length - done);
    return length < 0 ? -1 : 0;
}

void collector_read_frames(struct supervisor *supervisor)
{
    struct buffer *frames = &supervisor->frames;

    while (supervisor->frame_fd >= 0) {
        ssize_t got = recv(supervisor->frame_fd, buffer_reserve(frames, READ_BYTES), READ_BYTES,
                           MSG_DONTWAIT);

        if (got < 0 && errno == EAGAIN)
            break;
        if (got <= 0) {
            close_and_clear(&supervisor->frame_fd);
            break;
        }
        buffer_set_length(frames, frames->length + (size_t)got);
        note_alive(supervisor);
        if (queue_whole_frames(supervisor) < 0) {
            log_line("the collector sent something that is not a frame of this release");
            kill(supervisor->collector.pid, SIGKILL);
            close_and_clear(&supervisor->frame_fd);
        }
    }
    if (frames->length == 0)
        buffer_free(frames);
}

void collector_ended(struct supervisor *supervisor, int wait_status, int64_t now)
{
    collector_read_frames(supervisor);
    close_and_clear(&supervisor->frame_fd);
    buffer_free(&supervisor->frames);
    backlog_add(&supervisor->backlog, DCPROFD_COLLECTOR_GONE, NULL, 0);
    child_ended(&supervisor->collector, wait_status, now);
}
