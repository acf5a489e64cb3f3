#include "lib/util/secret.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/util/alloc.h"
#include "lib/util/file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"

enum {
    MAX_SECRET_BYTES = 1 << 16
};

char *secret_read(const char *path, struct error *error)
{
    struct buffer text = {0};
    struct stat status;

    if (stat(path, &status) == 0 && (status.st_mode & (S_IROTH | S_IWOTH))) {
        error_set(error, "%s is secret, but open to every user: chmod o-rw it", path);
        return NULL;
    }
    if (file_read(path, MAX_SECRET_BYTES, &text, error) < 0) {
        buffer_free(&text);
        return NULL;
    }
    return buffer_take(&text);
}

char *secret_read_line(const char *path, struct error *error)
{
    char *text = secret_read(path, error), *line = NULL;
    const char *start = text;

    if (!text)
        return NULL;
    if (strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        start += strlen(BYTE_ORDER_MARK);
    start += strspn(start, BLANKS);

    size_t length = strcspn(start, "\r\n");
    while (length > 0 && strchr(BLANKS, start[length - 1]))
        length--;
    if (length > 0)
        line = xstrndup(start, length);
    else
        error_set(error, "%s holds no token on its first line", path);
    free(text);
    return line;
}
