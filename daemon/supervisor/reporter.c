/* dcprofd's side of the reporter, which faces the network and so is not trusted: its requests
 * carry a number and a socket, and never a path, an argument or a process ID. */
#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/supervisor/supervisor.h"
#include "lib/util/fd_passing.h"
#include "lib/util/log.h"

static void close_link(struct supervisor *supervisor)
{
    close_and_clear(&supervisor->message_fd);
    close_and_clear(&supervisor->request_fd);
}

void reporter_start(struct supervisor *supervisor, int64_t now)
{
    int messages[2] = {-1, -1}, requests[2] = {-1, -1};

    /* Should these fail, the child misses a descriptor and exits. */
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, messages);
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, requests);
    struct spawn how = {.config_path = supervisor->config_path,
                        .fds = {messages[1], requests[1]},
                        .account = &supervisor->reporter_account,
                        .cpus = supervisor->cpus};
    supervisor->message_fd = messages[0];
    supervisor->request_fd = requests[0];
    if (child_start(&supervisor->reporter, &how, now))
        backlog_rewind(&supervisor->backlog);
    else
        close_link(supervisor);
    close_and_clear(&messages[1]);
    close_and_clear(&requests[1]);
}

void reporter_write_messages(struct supervisor *supervisor, int64_t now)
{
    const void *data;
    size_t length;

    if (supervisor->message_fd < 0 || backlog_is_acknowledged(&supervisor->backlog))
        return;
    supervisor->reporter_idle = false;
    if (supervisor->reporter.kill_at == NEVER)
        supervisor->reporter.kill_at = supervisor_stall_deadline(supervisor, now);
    while ((data = backlog_peek(&supervisor->backlog, &length))) {
        ssize_t sent = send(supervisor->message_fd, data, length, MSG_DONTWAIT | MSG_NOSIGNAL);

        if (sent < 0) {
            if (errno != EAGAIN)
                close_and_clear(&supervisor->message_fd);
            return;
        }
        backlog_advance(&supervisor->backlog, (size_t)sent);
    }
}

/* If the relay cannot start, the reporter sees its socket close. */
static void start_relay(struct supervisor *supervisor, uint32_t number, int socket)
{
    const struct spawn how = {.program = "dcprof-relay",
                              .fds = {socket, -1},
                              .account = &supervisor->relay_account,
                              .cpus = supervisor->cpus};
    struct error error;

    for (size_t i = 0; i < REPORTER_MAX_RELAYS; i++) {
        if (supervisor->relays[i].pid)
            continue;
        pid_t pid = spawn(&how, &error);
        if (pid < 0)
            log_line("%s", error.text);
        supervisor->relays[i].pid = pid < 0 ? 0 : pid;
        supervisor->relays[i].number = number;
        return;
    }
}

/* NULL means all. */
static void kill_relays(struct supervisor *supervisor, const uint32_t *number)
{
    for (size_t i = 0; i < REPORTER_MAX_RELAYS; i++)
        if (supervisor->relays[i].pid && (!number || supervisor->relays[i].number == *number))
            kill(supervisor->relays[i].pid, SIGKILL);
}

void relay_ended(struct supervisor *supervisor, pid_t pid)
{
    for (size_t i = 0; i < REPORTER_MAX_RELAYS; i++)
        if (supervisor->relays[i].pid == pid)
            supervisor->relays[i].pid = 0;
}

static void serve(struct supervisor *supervisor, const struct reporter_request *request, int socket)
{
    switch (request->type) {
    case REQUEST_ACKNOWLEDGE:
        backlog_acknowledge(&supervisor->backlog);
        supervisor->reporter.kill_at = NEVER;
        break;
    case REQUEST_IDLE:
        supervisor->reporter_idle = backlog_is_acknowledged(&supervisor->backlog);
        break;
    case REQUEST_START_RELAY:
        if (socket >= 0)
            start_relay(supervisor, request->relay, socket);
        break;
    case REQUEST_KILL_RELAY:
        kill_relays(supervisor, &request->relay);
        break;
    }
}

void reporter_read_requests(struct supervisor *supervisor)
{
    while (supervisor->request_fd >= 0) {
        struct reporter_request request;
        int socket;
        ssize_t got = fd_passing_receive(supervisor->request_fd, &request, sizeof request, &socket);

        if (got < 0 && errno == EAGAIN)
            return;
        if (got == sizeof request)
            serve(supervisor, &request, socket);
        else
            close_link(supervisor);
        close_and_clear(&socket);
    }
}

void reporter_ended(struct supervisor *supervisor, int wait_status, int64_t now)
{
    reporter_read_requests(supervisor);
    close_link(supervisor);
    kill_relays(supervisor, NULL);
    supervisor->reporter_idle = false;
    child_ended(&supervisor->reporter, wait_status, now);
}
