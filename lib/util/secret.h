/* Files that hold a secret. */
#pragma once

#include "lib/util/error.h"

/* Returns the text, to be freed. A file that every user may read or write is refused. */
char *secret_read(const char *path, struct error *error);
/* The same for a token or password: the first line, without the blanks or byte order mark that
 * pasting may add. An empty one is refused. */
char *secret_read_line(const char *path, struct error *error);
