/* Where a node's programs are, by [plugin] and by the folder that they were installed in. */
#pragma once

#include <limits.h>

#include "lib/config/config.h"

struct runtime_paths {
    char runtime[PATH_MAX]; /* empty with `runtime = none` */
    char payload[PATH_MAX]; /* the image, or else dcprofd */
};

/* Fails unless both are there and only root can change them. */
int runtime_locate(const struct plugin_config *plugin, const char *folder,
                   struct runtime_paths *paths, struct error *error);
