/* Whether a privileged program may rely on a path. Never allocates, so the plugin can use it. */
#pragma once

#include <sys/types.h>

#include "lib/util/error.h"

/* Succeeds if nobody but root and `owner` can change the file or where its name leads: every folder
 * and symbolic link on the way is checked. A sticky folder such as /tmp may lie on the way, and
 * root's group may write. Fails with errno EPERM if others can, or as lstat does. */
int trust_path(const char *path, uid_t owner, struct error *error);
/* The same for a setting that names a path. One that is empty or leads nowhere passes, so that
 * whatever needs the file can say that it is missing. */
int trust_setting(const char *key, const char *path, uid_t owner, struct error *error);
