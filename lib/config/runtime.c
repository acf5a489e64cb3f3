#include "lib/config/runtime.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/trust.h"

/* Never $PATH, which may be a user's. */
static int find_runtime(const char *name, char path[PATH_MAX], struct error *error)
{
    static const char *const folders[] = {"/usr/local/bin", "/usr/bin",
                                          "/opt/dcprof-apptainer/bin"};

    if (name[0] == '/') {
        snprintf(path, PATH_MAX, "%s", name);
        return 0;
    }
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        snprintf(path, PATH_MAX, "%s/%s", folders[i], name);
        if (access(path, F_OK) == 0)
            return 0;
    }
    return error_set(error, "the container runtime '%.100s' is not installed", name);
}

static int check_file(const char *what, const char *path, struct error *error)
{
    if (trust_path(path, 0, error) == 0)
        return 0;
    return errno == ENOENT ? error_set(error, "%s %.300s is missing", what, path)
                           : error_prefix(error, "refusing %s", what);
}

int runtime_locate(const struct plugin_config *plugin, const char *folder,
                   struct runtime_paths *paths, struct error *error)
{
    paths->runtime[0] = '\0';
    if (strcmp(plugin->runtime, "none") == 0) {
        snprintf(paths->payload, sizeof paths->payload, "%s/dcprofd", folder);
        return check_file("the program", paths->payload, error);
    }
    if (plugin->image[0])
        snprintf(paths->payload, sizeof paths->payload, "%s", plugin->image);
    else
        snprintf(paths->payload, sizeof paths->payload, "%s/dcprof.sif", folder);
    if (find_runtime(plugin->runtime, paths->runtime, error) < 0 ||
        check_file("the container runtime", paths->runtime, error) < 0)
        return -1;
    return check_file("the image", paths->payload, error);
}
