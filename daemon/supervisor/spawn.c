#include "daemon/supervisor/spawn.h"

#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/log.h"
#include "lib/util/parse.h"
#include "lib/util/trust.h"

enum {
    FIRST_FD = 3,
    EXIT_CANNOT_EXEC = 127,
};

int account_unprivileged(struct account *account, const char *user, struct error *error)
{
    if (account_by_name(user, account, error) < 0)
        return -1;
    if (account->uid == 0 || account->gid == 0)
        return error_set(error, "user '%s' must not have root's uid or group", user);
    return 0;
}

static bool add_cpu_range(char *range, cpu_set_t *cpus)
{
    const char *from = strsep(&range, "-");
    int64_t first, last;

    if (!parse_int(from, 0, CPU_SETSIZE - 1, &first) ||
        !parse_int(range ? range : from, first, CPU_SETSIZE - 1, &last))
        return false;
    for (int64_t cpu = first; cpu <= last; cpu++)
        CPU_SET(cpu, cpus);
    return true;
}

int cpu_list_parse(const char *text, cpu_set_t *cpus, struct error *error)
{
    char *copy = xstrdup(text);
    bool valid = true;

    CPU_ZERO(cpus);
    for (char *rest = copy; valid && rest;)
        valid = add_cpu_range(strsep(&rest, ","), cpus);
    free(copy);
    return valid ? 0 : error_set(error, "'%s' is not a list of CPUs such as 0-3,8", text);
}

static int arrange_descriptors(const int *fds)
{
    int copies[SPAWN_FD_COUNT];
    int count = 0;

    for (; count < SPAWN_FD_COUNT && fds[count] >= 0; count++)
        copies[count] = fcntl(fds[count], F_DUPFD, FIRST_FD + SPAWN_FD_COUNT);
    for (int i = 0; i < count; i++)
        if (dup2(copies[i], FIRST_FD + i) < 0)
            return -1;
    return (int)syscall(SYS_close_range, FIRST_FD + count, ~0U, 0);
}

/* A container runtime may set securebits that keep capabilities across setuid, so they are cleared
 * by hand; that empties the ambient set too. */
static int drop_privileges(const struct account *account)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    if (setgroups(0, NULL) < 0 || setgid(account->gid) < 0 || setuid(account->uid) < 0 ||
        syscall(SYS_capset, &header, none) < 0)
        return -1;
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static int exec_child(const struct spawn *how, const char *path, pid_t parent, struct error *error)
{
    const char *arguments[] = {path, how->config_path ? "--config" : NULL, how->config_path, NULL};
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (trust_path(path, 0, error) < 0)
        return -1;
    if (arrange_descriptors(how->fds) < 0)
        return error_errno(error, "cannot pass descriptors to %s", path);
    if (how->without_network && unshare(CLONE_NEWNET) < 0)
        return error_errno(error,
                           "cannot take %s off the network, which needs CAP_SYS_ADMIN and the "
                           "sysctl user.max_net_namespaces above 0",
                           how->program);
    if (how->cpus && sched_setaffinity(0, sizeof *how->cpus, how->cpus) < 0)
        log_line("%s runs on any CPU: those of [reporter] cpus are not available", how->program);
    if (how->account && drop_privileges(how->account) < 0)
        return error_errno(error, "cannot change to the user of %s", path);
    /* This must follow the change of user, which clears the parent-death signal. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        return error_set(error, "dcprofd has gone");
    execv(path, (char **)arguments);
    return error_errno(error, "cannot run %s", path);
}

pid_t spawn(const struct spawn *how, struct error *error)
{
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return error_errno(error, "cannot find dcprofd's folder");
    char *path = xasprintf("%s/%s", dirname(self), how->program);
    pid_t parent = getpid();
    pid_t child = fork();

    if (child == 0) {
        exec_child(how, path, parent, error);
        log_line("%s", error->text);
        if (how->on_failure)
            how->on_failure(error->text);
        _exit(EXIT_CANNOT_EXEC);
    }
    if (child < 0)
        error_errno(error, "cannot start %s", path);
    free(path);
    return child;
}
