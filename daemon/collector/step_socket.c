#include "daemon/collector/step_socket.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "daemon/collector/ending.h"
#include "daemon/collector/layers.h"
#include "daemon/collector/part_stream.h"
#include "daemon/collector/process_tracker.h"
#include "daemon/collector/rank.h"
#include "daemon/collector/schedule.h"
#include "lib/util/alloc.h"
#include "lib/util/fd_passing.h"
#include "lib/util/log.h"

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

struct client {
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

static struct {
    struct event *acceptable;
    void (*on_change)(void);
    struct client *clients;
    bool is_outdated;
} server;

static void reply(const struct client *client, const char *refusal)
{
    struct step_reply answer = {.header = {STEP_PROTOCOL_VERSION, STEP_REPLY}};

    answer.is_unsignalled = client->step && !ending_may_be_slurms(client->step);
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
    if (part_stream_is_full())
        return error_set(error, "this node's reporter has stopped taking profiles");
    terminate_texts(&message->step_begin);
    client->step = step_create(&message->step_begin, client->pid, error);
    if (!client->step)
        return -1;
    ending_begin_step(client->step);
    reply(client, "");
    schedule_begin(client->step);
    return 0;
}

static int begin_task(struct client *client, struct message *message, struct error *error)
{
    struct step *step = client->step;
    struct process *process = tracker_add_task(step, message->passed_fd, error);

    if (!process)
        return -1;
    if (known(message->task_begin.rank) && message->task_begin.rank < INT32_MAX)
        rank_assign_task(step, process, message->task_begin.rank);
    step->has_had_task = process->is_task = true;
    LAYERS_CALL(task_begin, step, process);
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

/* A failure is told to the plugin, and ends the connection. */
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
        server.is_outdated = true;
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

static void drop_client(struct client *client, const char *breakage)
{
    if (client->step) {
        schedule_end(client->step, breakage);
        step_destroy(client->step);
        malloc_trim(0);
    }
    DL_DELETE(server.clients, client);
    event_free(client->readable);
    close(client->fd);
    free(client);
    if (server.acceptable)
        event_add(server.acceptable, NULL);
    server.on_change();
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
        if (client->step)
            ending_finish_step(client->step, message.step_end.slurm_state);
        drop_client(client, NULL);
    } else if (handle_message(client, &message, &error) < 0) {
        log_line("refused a step: %s", error.text);
        reply(client, error.text);
        drop_client(client, error.text);
    }
    if (message.passed_fd >= 0)
        close(message.passed_fd);
}

static void on_acceptable(evutil_socket_t listener, short what, void *loop)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct ucred peer;

    (void)what;
    if (fd < 0) {
        if (errno == EMFILE && server.clients)
            event_del(server.acceptable); /* until one of them leaves */
        return;
    }
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != 0) {
        close(fd);
        return;
    }

    struct client *client = xcalloc(1, sizeof *client);
    client->fd = fd;
    client->pid = peer.pid;
    client->readable = allocated(event_new(loop, fd, EV_READ | EV_PERSIST, on_readable, client));
    event_add(client->readable, NULL);
    DL_APPEND(server.clients, client);
    server.on_change();
}

void step_socket_open(struct event_base *loop, int listener, void (*on_change)(void))
{
    evutil_make_socket_nonblocking(listener);
    server.on_change = on_change;
    server.acceptable =
        allocated(event_new(loop, listener, EV_READ | EV_PERSIST, on_acceptable, loop));
    event_add(server.acceptable, NULL);
}

void step_socket_close(void)
{
    if (server.acceptable)
        event_free(server.acceptable);
    server.acceptable = NULL;
    while (server.clients)
        drop_client(server.clients, "its collector was told to stop");
}

bool step_socket_is_idle(void)
{
    return !server.clients;
}

bool step_socket_is_outdated(void)
{
    return server.is_outdated;
}
