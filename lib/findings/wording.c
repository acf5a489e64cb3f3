#include "lib/findings/wording.h"

#include <ctype.h>
#include <string.h>

enum {
    READABLE_PATH_BYTES = 36
};

const char *path_tail(const char *path)
{
    if (!path)
        return "many small files";

    const char *last = strrchr(path, '/');
    const char *before = last ? memrchr(path, '/', (size_t)(last - path)) : NULL;
    if (!before || strlen(path) <= READABLE_PATH_BYTES)
        return path;
    return strlen(before) <= READABLE_PATH_BYTES || strlen(last) < 3 ? before + 1 : last + 1;
}

void capitalise(struct buffer *message)
{
    if (message->length)
        message->data[0] = (char)toupper((unsigned char)message->data[0]);
}
