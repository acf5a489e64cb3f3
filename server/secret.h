/* Files that hold a secret. */
#pragma once

#include "lib/util/error.h"

/* Returns the text, to be freed. A file that every user may read or write is refused. */
char *secret_read(const char *path, struct error *error);
