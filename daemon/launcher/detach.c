#include "daemon/launcher/detach.h"

#include <grp.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/wire/launcher.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

static bool write_zero(const char *path)
{
    FILE *file = fopen(path, "r+e");

    if (!file)
        return false;
    fputs("0\n", file);
    return fclose(file) == 0;
}

/* Under cgroup v2 the root may hold no process, and one in Slurm's scope can stop slurmd from
 * starting again; so dcprof has a cgroup of its own. */
static bool leave_hierarchy(const char *controllers)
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
    return write_zero(path);
}

/* Each line is ID:CONTROLLERS:PATH. Only a cgroup of the job must be left: there dcprofd would use
 * the job's memory and CPUs, and die with it. Staying in any other does no harm, and cannot be
 * avoided where slurmd itself runs in a container. */
static int leave_cgroups(struct error *error)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX];
    int status = 0;

    if (!file)
        return 0;
    while (fgets(line, sizeof line, file)) {
        char *path = line;

        line[strcspn(line, "\n")] = '\0';
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (path && strcmp(path, "/") != 0 && !leave_hierarchy(controllers) &&
            (strstr(path, "/job_") || strstr(path, "/step_")))
            status = error_errno(error, "cannot leave the job's cgroup %s", path);
    }
    fclose(file);
    return status;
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

int detach_from_step(struct error *error)
{
    closefrom(LAUNCHER_DETACHED_FD + 1);
    if (setgroups(0, NULL) < 0 || setresgid(0, 0, 0) < 0 || setresuid(0, 0, 0) < 0 ||
        chdir("/") < 0 || setsid() < 0)
        _exit(EXIT_FAILURE);
    umask(022);
    int status = leave_cgroups(error);
    reset_limits();
    reset_scheduling();

    pid_t child = fork();
    if (child != 0)
        _exit(child < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    close(LAUNCHER_DETACHED_FD);
    return status;
}
