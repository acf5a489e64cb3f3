#include "cli/run/task.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"

/* The exit codes that a shell uses. */
enum {
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

static volatile sig_atomic_t running_pid;

int task_become_invoker(struct account *invoker, struct error *error)
{
    const char *sudo_uid = getenv("SUDO_UID");
    int64_t uid = 0;

    if (sudo_uid && !parse_int(sudo_uid, 0, UINT32_MAX - 1, &uid))
        return error_set(error, "SUDO_UID is '%s', which is not a user ID", sudo_uid);
    if (account_by_uid(uid, invoker, error) < 0)
        return -1;
    if (uid == 0)
        return 0;
    if (initgroups(invoker->name, invoker->gid) < 0 || setgid(invoker->gid) < 0 || setuid(uid) < 0)
        return error_errno(error, "cannot become %s", invoker->name);

    /* sudo has pointed these at root. */
    const struct passwd *entry = getpwuid(uid);
    if (entry)
        setenv("HOME", entry->pw_dir, true);
    setenv("USER", invoker->name, true);
    setenv("LOGNAME", invoker->name, true);
    return 0;
}

static _Noreturn void wait_and_exec(int gate, char **argv)
{
    char go;

    if (read(gate, &go, 1) != 1)
        _exit(EXIT_FAILURE);
    execvp(argv[0], argv);

    int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    log_line("cannot run %s: %s", argv[0], strerror(errno));
    _exit(status);
}

int task_prepare(struct task *task, char **argv, struct error *error)
{
    int gate[2];

    if (pipe2(gate, O_CLOEXEC) < 0)
        return error_errno(error, "cannot make a pipe");
    task->pid = fork();
    if (task->pid == 0) {
        close(gate[1]);
        wait_and_exec(gate[0], argv);
    }
    close(gate[0]);
    task->gate = gate[1];
    if (task->pid > 0)
        return 0;
    close(task->gate);
    return error_errno(error, "cannot fork");
}

static int reap(struct task *task)
{
    int status = 0;

    close(task->gate);
    while (waitpid(task->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

static void forward_signal(int signal)
{
    kill(running_pid, signal);
}

/* Keep running when the command is interrupted, so that its profile is still written. The terminal
 * sends its signals to the command directly. */
static const struct {
    int number;
    sighandler_t handler;
} while_running[] = {
    {SIGINT, SIG_IGN},         {SIGQUIT, SIG_IGN},       {SIGPIPE, SIG_IGN},
    {SIGTERM, forward_signal}, {SIGHUP, forward_signal},
};

int task_run(struct task *task)
{
    sighandler_t before[ARRAY_SIZE(while_running)];

    running_pid = task->pid;
    for (size_t i = 0; i < ARRAY_SIZE(while_running); i++)
        before[i] = signal(while_running[i].number, while_running[i].handler);
    if (write(task->gate, "", 1) != 1)
        log_line("the command ended before it began");

    int status = reap(task);
    for (size_t i = 0; i < ARRAY_SIZE(while_running); i++)
        signal(while_running[i].number, before[i]);
    return status;
}

void task_cancel(struct task *task)
{
    reap(task);
}
