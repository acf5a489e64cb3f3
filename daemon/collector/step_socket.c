#include "daemon/collector/step_socket.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/collector/collector.h"
#include "daemon/collector/ending.h"
#include "daemon/collector/events.h"
#include "daemon/collector/layers.h"
#include "daemon/collector/process_tracker.h"
#include "daemon/collector/schedule.h"
#include "daemon/collector/step_lifecycle.h"
#include "lib/util/alloc.h"
#include "lib/util/fd_passing.h"
#include "lib/util/log.h"

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

struct client {
    struct step_socket *server;
    int fd;
    pid_t pid;
    struct event *readable;
    struct step *step; /* NULL until it has begun */
    struct client *prev, *next;
};

struct message {
    union {
        struct step_header header;
        struct step_begin step_begin;
        struct task_begin task_begin;
        struct task_end task_end;
        struct step_end step_end;
    };
    size_t size;
    int passed_fd;
};

struct step_socket {
    struct collector *collector;
    struct part_stream *stream;
    struct scheduler *scheduler;
    struct event *acceptable;
    void (*on_change)(void *context);
    void *context;
    struct client *clients;
    bool is_outdated;
};

static void reply(const struct client *client, const char *refusal)
{
    struct step_reply answer = {.header = {STEP_PROTOCOL_VERSION, STEP_REPLY}};

    answer.is_unsignalled = client->step && !ending_may_be_signalled(client->step);
    snprintf(answer.refusal, sizeof answer.refusal, "%.*s", (int)sizeof answer.refusal - 1,
             refusal);
    /* A plugin that has given up waiting is noticed at the next read. */
    send(client->fd, &answer, sizeof answer, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void terminate_texts(struct step_begin *request)
{
    TERMINATE(request->key.cluster);
    TERMINATE(request->key.step);
    TERMINATE(request->key.run);
    TERMINATE(request->node);
    TERMINATE(request->user);
    TERMINATE(request->name);
    TERMINATE(request->partition);
    TERMINATE(request->account);
    TERMINATE(request->node_list);
}

static int begin_step(struct client *client, struct message *message, struct error *error)
{
    struct step_socket *server = client->server;

    if (part_stream_is_full(server->stream))
        return error_set(error, "this node's reporter has stopped taking profiles");
    terminate_texts(&message->step_begin);
    client->step =
        collector_begin_step(server->collector, &message->step_begin, client->pid, error);
    if (!client->step)
        return -1;
    reply(client, "");
    schedule_begin(server->scheduler, client->step);
    return 0;
}

static int begin_task(struct client *client, struct message *message, struct error *error)
{
    if (process_tracker_add_task(client->step, message->passed_fd, message->task_begin.rank,
                                 error) < 0)
        return -1;
    reply(client, "");
    return 0;
}

static int end_task(struct client *client, struct message *message, struct error *error)
{
    (void)error;
    ending_note_task(client->step, &message->task_end);
    LAYERS_CALL(task_end, client->step);
    return 0;
}

static int answer_signal_query(struct client *client, struct message *message, struct error *error)
{
    (void)message, (void)error;
    reply(client, "");
    return 0;
}

/* If a handler fails, its error is sent to the plugin and the connection is closed. */
static const struct {
    size_t size;
    bool needs_step;
    int (*handle)(struct client *client, struct message *message, struct error *error);
} handlers[] = {
    [STEP_BEGIN] = {sizeof(struct step_begin), false, begin_step},
    [TASK_BEGIN] = {sizeof(struct task_begin), true, begin_task},
    [TASK_END] = {sizeof(struct task_end), true, end_task},
    [SIGNAL_QUERY] = {sizeof(struct step_header), true, answer_signal_query},
};

static int handle_message(struct client *client, struct message *message, struct error *error)
{
    uint32_t type = message->header.type;

    if (message->header.version != STEP_PROTOCOL_VERSION) {
        client->server->is_outdated = true;
        return error_set(error,
                         "the plugin speaks version %u and the running collector version %d; "
                         "it leaves when its steps have ended",
                         message->header.version, STEP_PROTOCOL_VERSION);
    }
    if (type >= ARRAY_SIZE(handlers) || !handlers[type].handle ||
        message->size != handlers[type].size || handlers[type].needs_step != !!client->step)
        return error_set(error, "the collector did not expect message %u of %zu bytes", type,
                         message->size);
    return handlers[type].handle(client, message, error);
}

static void drop_client(struct client *client, const char *failure)
{
    struct step_socket *server = client->server;

    if (client->step) {
        schedule_end(server->scheduler, client->step, failure);
        step_destroy(client->step);
        malloc_trim(0);
    }
    DL_DELETE(server->clients, client);
    event_free(client->readable);
    close(client->fd);
    free(client);
    if (server->acceptable)
        event_add(server->acceptable, NULL);
    server->on_change(server->context);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    struct client *client = context;
    struct message message = {.passed_fd = -1};
    struct error error;
    ssize_t size =
        fd_passing_receive(fd, &message, offsetof(struct message, size), &message.passed_fd);

    (void)what;
    /* A reset only says that the plugin left a reply unread: its last messages are still there. */
    if (size < 0 && (errno == EAGAIN || errno == ECONNRESET))
        return;
    message.size = size;
    if (size <= 0) {
        drop_client(client, "slurmstepd died, or gave up waiting for the collector");
    } else if (message.header.type == STEP_END) {
        if (client->step) {
            events_flush(client->step);
            ending_finish_step(client->step, message.step_end.slurm_state);
        }
        drop_client(client, NULL);
    } else if (handle_message(client, &message, &error) < 0) {
        log_line("refused a step: %s", error.text);
        reply(client, error.text);
        drop_client(client, error.text);
    }
    if (message.passed_fd >= 0)
        close(message.passed_fd);
}

static void on_acceptable(evutil_socket_t listener, short what, void *context)
{
    struct step_socket *server = context;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct ucred peer;

    (void)what;
    if (fd < 0) {
        if (errno == EMFILE && server->clients)
            event_del(server->acceptable); /* until a connection closes */
        return;
    }
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != 0) {
        close(fd);
        return;
    }

    struct client *client = xcalloc(1, sizeof *client);
    client->server = server;
    client->fd = fd;
    client->pid = peer.pid;
    client->readable = allocated(
        event_new(server->collector->loop, fd, EV_READ | EV_PERSIST, on_readable, client));
    event_add(client->readable, NULL);
    DL_APPEND(server->clients, client);
    server->on_change(server->context);
}

struct step_socket *step_socket_create(struct collector *collector, int listener,
                                       struct part_stream *stream, void (*on_change)(void *context),
                                       void *context)
{
    struct step_socket *server = xcalloc(1, sizeof *server);

    evutil_make_socket_nonblocking(listener);
    *server = (struct step_socket){
        .collector = collector,
        .stream = stream,
        .scheduler = scheduler_create(collector, stream),
        .acceptable = allocated(
            event_new(collector->loop, listener, EV_READ | EV_PERSIST, on_acceptable, server)),
        .on_change = on_change,
        .context = context,
    };
    event_add(server->acceptable, NULL);
    return server;
}

void step_socket_stop(struct step_socket *server)
{
    if (server->acceptable)
        event_free(server->acceptable);
    server->acceptable = NULL;
    while (server->clients)
        drop_client(server->clients, "its collector was told to stop");
}

void step_socket_destroy(struct step_socket *server)
{
    scheduler_destroy(server->scheduler);
    free(server);
}

bool step_socket_is_idle(const struct step_socket *server)
{
    return !server->clients;
}

bool step_socket_is_outdated(const struct step_socket *server)
{
    return server->is_outdated;
}
