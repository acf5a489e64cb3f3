#include "spank/node_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/util/clock.h"
#include "lib/util/fd_passing.h"
#include "lib/util/trust.h"
#include "spank/child.h"
#include "spank/plugin.h"

#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_CLOEXEC)

enum {
    QUEUE_BYTES = 4 << 20 /* for thousands of tasks that end while the collector is busy */
};

static int run_launcher(char *mode, int payload_fd, int64_t deadline_us, struct error *error)
{
    char launcher[PATH_MAX];
    struct child_command child = {
        .argv = (char *[]){launcher, plugin.config_path, mode, NULL},
        .environment = (char *[]){NULL},
        .fds =
            {CHILD_NULL, CHILD_NULL,
             CHILD_NULL, [LAUNCHER_PAYLOAD_FD] = payload_fd, [LAUNCHER_DETACHED_FD] = CHILD_PIPE},
    };

    if (plugin_find_file(LAUNCHER_NAME, launcher, error) < 0 || trust_path(launcher, 0, error) < 0)
        return -1;
    return child_run(&child, deadline_us, error) < 0 ? -1 : 0;
}

/* Held around every connect, so that only one step starts dcprofd, and no step connects to a
 * dcprofd that is exiting.
 */
static int take_lock(const char *run_dir, int64_t deadline_us, struct error *error)
{
    char path[PATH_MAX];

    if (mkdir(run_dir, 0700) < 0 && errno != EEXIST)
        return error_errno(error, "cannot create %s", run_dir);
    if (trust_path(run_dir, 0, error) < 0)
        return -1;
    snprintf(path, sizeof path, "%s/start.lock", run_dir);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (lock < 0)
        return error_errno(error, "%s", path);
    while (flock(lock, LOCK_EX | LOCK_NB) < 0) {
        if (clock_monotonic_us() > deadline_us) {
            close(lock);
            return error_set(error, "%s stayed locked", path);
        }
        usleep(1000);
    }
    return lock;
}

static int connect_to(const struct sockaddr_un *address, struct error *error)
{
    int connection = socket(AF_UNIX, SOCKET_TYPE | SOCK_NONBLOCK, 0);

    if (connection >= 0 && connect(connection, address, sizeof *address) == 0) {
        setsockopt(connection, SOL_SOCKET, SO_SNDBUFFORCE, &(int){QUEUE_BYTES}, sizeof(int));
        return connection;
    }
    int cause = errno;
    if (connection >= 0)
        close(connection);
    errno = cause;
    return error_errno(error, "cannot connect to %s", address->sun_path);
}

/* namespace/linux starts stepd in the job's PID or user namespace. A dcprofd forked there could not
 * load BPF, or would die with this job while serving others. */
static bool stepd_is_confined(void)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    return &slurm_conf && slurm_conf.namespace_plugin &&
           strstr(slurm_conf.namespace_plugin, "linux");
#else
    return false;
#endif
}

/* Connects before the launcher runs, so that a launcher that fails can send back its reason. */
static int start_and_connect(const struct sockaddr_un *address, int64_t deadline_us,
                             struct error *error)
{
    if (stepd_is_confined())
        return error_set(error, "dcprofd.socket is not active, and namespace/linux needs it");

    int listener = socket(AF_UNIX, SOCKET_TYPE, 0), connection = -1;
    if (listener < 0)
        return error_errno(error, "cannot create a socket");
    unlink(address->sun_path);
    if (bind(listener, address, sizeof *address) < 0 || chmod(address->sun_path, 0600) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        error_errno(error, "cannot listen on %s", address->sun_path);
    else
        connection = connect_to(address, error);
    if (connection >= 0 && run_launcher("daemon", listener, deadline_us, error) < 0) {
        close(connection);
        connection = -1;
    }
    close(listener);
    return connection;
}

int node_daemon_connect(int64_t deadline_us, struct error *error)
{
    const char *run_dir = plugin.config.site.run_dir;
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (snprintf(address.sun_path, sizeof address.sun_path, "%s/" STEP_SOCKET_NAME, run_dir) >=
        (int)sizeof address.sun_path)
        return error_set(error, "run_dir in dcprof.conf is too long for a socket");
    int lock = take_lock(run_dir, deadline_us, error);
    if (lock < 0)
        return -1;
    int connection = connect_to(&address, error);
    if (connection < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        connection = start_and_connect(&address, deadline_us, error);
    flock(lock, LOCK_UN);
    close(lock);
    return connection;
}

static int connection_failed(struct error *error)
{
    if (errno == EAGAIN)
        return error_set(error, "the collector did not answer in time");
    if (errno == EPIPE || errno == ECONNRESET)
        return error_set(error, "the collector stopped, or could not start; dcprof's log says why");
    return error_errno(error, "cannot talk to the collector");
}

int node_daemon_send(int connection, const void *message, size_t size, struct error *error)
{
    return fd_passing_send(connection, message, size, -1) < 0 ? connection_failed(error) : 0;
}

static int exchange(int connection, const void *message, size_t size, int passed_fd,
                    int64_t deadline_us, struct step_reply *reply, struct error *error)
{
    /* The other side may already have refused and closed; its reason can still be read. */
    if (fd_passing_send(connection, message, size, passed_fd) < 0 && errno != EPIPE &&
        errno != ECONNRESET)
        return connection_failed(error);
    fd_wait(connection, POLLIN, deadline_us);
    ssize_t length = recv(connection, reply, sizeof *reply, 0);
    if (length < 0 && errno == ECONNRESET)
        length = recv(connection, reply, sizeof *reply, 0);
    if (length == 0)
        errno = ECONNRESET;
    if (length <= 0)
        return connection_failed(error);
    if (length != sizeof *reply || reply->header.type != STEP_REPLY)
        return error_set(error, "the plugin and the collector are of different versions");
    if (reply->refusal[0])
        return error_set(error, "%.*s", (int)sizeof reply->refusal, reply->refusal);
    return 0;
}

int node_daemon_call(int connection, const void *message, size_t size, int passed_fd,
                     int64_t deadline_us, struct error *error)
{
    struct step_reply reply;

    return exchange(connection, message, size, passed_fd, deadline_us, &reply, error);
}

bool node_daemon_saw_no_signal(int connection, int64_t deadline_us)
{
    struct step_header query = {STEP_PROTOCOL_VERSION, SIGNAL_QUERY};
    struct step_reply reply = {0};
    struct error ignored;

    return exchange(connection, &query, sizeof query, -1, deadline_us, &reply, &ignored) == 0 &&
           reply.is_unsignalled;
}

int node_daemon_send_notice(const struct step_notice *notice, struct error *error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_errno(error, "cannot create a pipe");
    int status = write(ends[1], notice, sizeof *notice) == sizeof *notice
                     ? run_launcher("notice", ends[0], deadline_after(2), error)
                     : error_set(error, "the notice does not fit into a pipe");
    close(ends[0]);
    close(ends[1]);
    return status;
}
