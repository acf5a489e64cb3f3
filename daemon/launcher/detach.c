#include "daemon/launcher/detach.h"

#include <dirent.h>
#include <grp.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/parse.h"
#include "lib/wire/launcher.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

static void write_zero(const char *path)
{
    FILE *file = fopen(path, "r+e");

    if (file) {
        fputs("0\n", file);
        fclose(file);
    }
}

static void close_inherited(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int64_t fd;

    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (parse_int(entry->d_name, LAUNCHER_DETACHED_FD + 1, INT_MAX, &fd) && fd != dirfd(folder))
            close((int)fd);
    closedir(folder);
}

/* Under cgroup v2 the root may hold no process, and one in Slurm's scope can stop slurmd from
 * starting again; so dcprof has a cgroup of its own. */
static void leave_hierarchy(const char *controllers)
{
    char path[PATH_MAX];

    if (strncmp(controllers, "name=", strlen("name=")) == 0)
        controllers += strlen("name=");
    if (!controllers[0] && access(CGROUP_ROOT "/cgroup.controllers", F_OK) == 0) {
        mkdir(CGROUP_ROOT "/dcprof", 0755);
        controllers = "dcprof";
    }
    snprintf(path, sizeof path, CGROUP_ROOT "/%s/cgroup.procs",
             controllers[0] ? controllers : "unified");
    write_zero(path);
}

/* Each line is ID:CONTROLLERS:PATH. */
static void leave_cgroups(void)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX];

    if (!file)
        return;
    while (fgets(line, sizeof line, file)) {
        char *path = line;

        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (path && strcmp(path, "/\n") != 0)
            leave_hierarchy(controllers);
    }
    fclose(file);
}

static void reset_limits(void)
{
    static const struct {
        int resource;
        rlim_t soft;
    } limits[] = {
        {RLIMIT_AS, RLIM_INFINITY},      {RLIMIT_CPU, RLIM_INFINITY},
        {RLIMIT_DATA, RLIM_INFINITY},    {RLIMIT_FSIZE, RLIM_INFINITY},
        {RLIMIT_NPROC, RLIM_INFINITY},   {RLIMIT_RSS, RLIM_INFINITY},
        {RLIMIT_MEMLOCK, RLIM_INFINITY}, {RLIMIT_NOFILE, 65536},
        {RLIMIT_STACK, 8 << 20},         {RLIMIT_CORE, 0},
    };

    for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
        struct rlimit limit = {limits[i].soft, limits[i].soft};

        if (setrlimit(limits[i].resource, &limit) < 0 && getrlimit(limits[i].resource, &limit) == 0)
            setrlimit(limits[i].resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
}

static void reset_scheduling(void)
{
    cpu_set_t every;

    memset(&every, 0xff, sizeof every);
    sched_setaffinity(0, sizeof every, &every);
    syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0);
    setpriority(PRIO_PROCESS, 0, 0);
    /* stepd is exempt from the OOM killer; a profiler should go before a job does. */
    write_zero("/proc/self/oom_score_adj");
}

void detach_from_step(void)
{
    close_inherited();
    if (setgroups(0, NULL) < 0 || setresgid(0, 0, 0) < 0 || setresuid(0, 0, 0) < 0 ||
        chdir("/") < 0)
        _exit(EXIT_FAILURE);
    umask(022);
    setsid();
    leave_cgroups();
    reset_limits();
    reset_scheduling();

    pid_t child = fork();
    if (child != 0)
        _exit(child < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    close(LAUNCHER_DETACHED_FD);
}
