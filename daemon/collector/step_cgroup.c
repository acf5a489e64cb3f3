#include "daemon/collector/step_cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"

static bool lists_controller(const char *list, const char *controller)
{
    char padded[160], wanted[32];

    snprintf(padded, sizeof padded, ",%s,", list);
    snprintf(wanted, sizeof wanted, ",%s,", controller);
    return strstr(padded, wanted) != NULL;
}

/* Cuts .../step_S/user/task_K, or .../step_S/task_K, down to the level that holds all the tasks. */
static bool cut_to_step(char *path)
{
    char *step = strstr(path, "/step_");

    if (!step)
        return false;
    char *end = strchrnul(step + 1, '/');
    if (strncmp(end, "/user", strlen("/user")) == 0)
        end = strchrnul(end + 1, '/');
    *end = '\0';
    return true;
}

/* A line is ID:CONTROLLERS:PATH, with no controllers in version 2. */
static void parse_membership(const char *line, struct step_cgroup *cgroup)
{
    char controllers[128], path[1024];

    if (sscanf(line, "0::%1023[^\n]", path) == 1 && cut_to_step(path)) {
        cgroup->unified = xasprintf(CGROUP_MOUNT "%s", path);
        return;
    }
    if (sscanf(line, "%*[0-9]:%127[^:\n]:%1023[^\n]", controllers, path) != 2 || !cut_to_step(path))
        return;
    if (lists_controller(controllers, "memory"))
        cgroup->memory = xasprintf(CGROUP_MOUNT "/memory%s", path);
    if (lists_controller(controllers, "cpuacct"))
        cgroup->cpuacct = xasprintf(CGROUP_MOUNT "/cpuacct%s", path);
}

void step_cgroup_find(struct step_cgroup *cgroup, struct kernel_files *files, pid_t task)
{
    if (cgroup->unified || cgroup->memory || cgroup->cpuacct)
        return;
    for (const char *line = kernel_read(files, "/proc/%d/cgroup", task); line;
         line = next_line(line))
        parse_membership(line, cgroup);
}

void step_cgroup_free(struct step_cgroup *cgroup)
{
    free(cgroup->unified);
    free(cgroup->memory);
    free(cgroup->cpuacct);
}
