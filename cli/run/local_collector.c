#include "cli/run/local_collector.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/config/config.h"
#include "lib/profile/json.h"
#include "lib/util/alloc.h"
#include "lib/util/fd_passing.h"
#include "lib/util/gzip.h"
#include "lib/wire/part_frame.h"

enum {
    LISTENER_FD = 3,
    PART_STREAM_FD = 4,
    FIRST_SPARE_FD,
};

/* Relative to this program: as installed, and as built. */
static const char *const collector_places[] = {"../lib/dcprof", "."};

static char *find_collector(struct error *error)
{
    char *self = realpath("/proc/self/exe", NULL);
    const char *folder = self ? dirname(self) : "/usr/bin";
    char *path = NULL;

    for (size_t i = 0; !path && i < ARRAY_SIZE(collector_places); i++) {
        char *candidate = xasprintf("%s/%s/dcprof-collector", folder, collector_places[i]);

        path = realpath(candidate, NULL);
        free(candidate);
    }
    if (!path)
        error_set(error, "dcprof-collector is not in %s/%s: install dcprof's node programs here",
                  folder, collector_places[0]);
    free(self);
    return path;
}

static const char *config_path(void)
{
    const char *chosen = getenv("DCPROF_CONF");

    if (chosen && chosen[0])
        return chosen;
    return access(config_default_path, F_OK) == 0 ? config_default_path : "/dev/null";
}

/* Returns a listener with one connection waiting. The kernel picks its name, which is in no file
 * system, and the collector talks to root alone. */
static int listen_and_connect(int *client)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t length = sizeof address;
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    *client = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (bind(listener, name, sizeof address.sun_family) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, name, &length) == 0 && connect(*client, name, length) == 0)
        return listener;
    close(listener);
    return -1;
}

/* In a session of its own, so that Ctrl-C ends the command and not its profile. */
static int spawn_collector(pid_t *pid, char *path, int listener, int stream)
{
    char *const argv[] = {path, "--config", (char *)config_path(), NULL};
    int spare = fcntl(stream, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, listener, LISTENER_FD);
    posix_spawn_file_actions_adddup2(&actions, spare, PART_STREAM_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int failure = posix_spawn(pid, path, &actions, &attributes, argv, (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(spare);
    errno = failure;
    return failure ? -1 : 0;
}

int local_collector_start(struct local_collector *collector, struct error *error)
{
    char *path = find_collector(error);
    int stream[2] = {-1, -1};
    int result = 0;

    *collector = (struct local_collector){.step_fd = -1, .part_fd = -1};
    if (!path)
        return -1;

    int listener = listen_and_connect(&collector->step_fd);
    if (listener < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream) < 0 ||
        spawn_collector(&collector->pid, path, listener, stream[1]) < 0)
        result = error_errno(error, "cannot start %s", path);
    collector->part_fd = stream[0];
    close(stream[1]);
    close(listener);
    free(path);
    return result;
}

void local_collector_stop(struct local_collector *collector)
{
    close(collector->step_fd);
    close(collector->part_fd);
    if (collector->pid > 0)
        waitpid(collector->pid, NULL, 0);
}

static int collector_gone(struct error *error)
{
    return error_set(error, "the collector stopped");
}

static int ask(struct local_collector *collector, const void *message, size_t size, int fd,
               struct error *error)
{
    struct step_reply reply;

    if (fd_passing_send(collector->step_fd, message, size, fd) < 0 ||
        recv(collector->step_fd, &reply, sizeof reply, 0) != sizeof reply)
        return collector_gone(error);
    return reply.refusal[0] ? error_set(error, "%.*s", (int)sizeof reply.refusal, reply.refusal)
                            : 0;
}

int local_collector_begin_step(struct local_collector *collector, struct step_begin *request,
                               struct error *error)
{
    request->header = (struct step_header){STEP_PROTOCOL_VERSION, STEP_BEGIN};
    return ask(collector, request, sizeof *request, -1, error);
}

int local_collector_add_task(struct local_collector *collector, pid_t pid, struct error *error)
{
    struct task_begin message = {{STEP_PROTOCOL_VERSION, TASK_BEGIN}, .rank = 0};
    int pidfd = syscall(SYS_pidfd_open, pid, 0);

    if (pidfd < 0)
        return error_errno(error, "cannot open a pidfd");

    int result = ask(collector, &message, sizeof message, pidfd, error);
    close(pidfd);
    return result;
}

static bool receive_all(int fd, void *data, size_t size)
{
    return size == 0 || recv(fd, data, size, MSG_WAITALL) == (ssize_t)size;
}

/* Parts are cumulative, so those before the last are of no use here. */
static int read_final_body(int fd, struct buffer *body, struct error *error)
{
    struct part_frame frame;

    do {
        if (!receive_all(fd, &frame, sizeof frame))
            return collector_gone(error);
        if (frame.version != PART_FRAME_VERSION || frame.node_list_bytes != 0 ||
            frame.body_bytes > PART_FRAME_MAX_BODY_BYTES)
            return error_set(error, "dcprof-collector is of another release");
        if (!receive_all(fd, buffer_reserve(body, frame.body_bytes), frame.body_bytes))
            return collector_gone(error);
    } while (frame.type != FRAME_FINAL);
    buffer_set_length(body, frame.body_bytes);
    return 0;
}

struct profile *local_collector_end_step(struct local_collector *collector, int wait_status,
                                         struct error *error)
{
    struct task_end task = {{STEP_PROTOCOL_VERSION, TASK_END}, .wait_status = wait_status};
    struct step_end end = {{STEP_PROTOCOL_VERSION, STEP_END}, SLURM_STATE_RUNNING};
    struct buffer body = {0}, json = {0};
    struct profile *part = NULL;

    fd_passing_send(collector->step_fd, &task, sizeof task, -1);
    fd_passing_send(collector->step_fd, &end, sizeof end, -1);
    if (read_final_body(collector->part_fd, &body, error) == 0 &&
        gzip_inflate(body.data, body.length, PROFILE_MAX_JSON_BYTES, &json, error) == 0)
        part = profile_read_json(json.data, json.length, error);
    buffer_free(&body);
    buffer_free(&json);
    return part;
}
