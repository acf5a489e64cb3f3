#include "lib/findings/background.h"

#include <string.h>

#include "lib/util/address.h"

enum {
    FIRST_X11_PORT = 6000,
    LAST_X11_PORT = 6009,
};

bool file_use_is_loading(const struct file_use *use)
{
    return use->writes <= 0 && use->mapped_bytes > or_zero(use->read_bytes);
}

static bool is_below(const char *path, const char *directory)
{
    size_t length = strlen(directory);

    return strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]);
}

bool path_is_virtual(const char *path)
{
    return path && (is_below(path, "/proc") || is_below(path, "/sys") ||
                    (is_below(path, "/dev") && !is_below(path, "/dev/shm")));
}

bool is_display_probe(const char *local, int64_t port)
{
    return port >= FIRST_X11_PORT && port <= LAST_X11_PORT &&
           (!local || address_is_loopback(local));
}
