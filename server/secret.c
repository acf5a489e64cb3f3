#include "server/secret.h"

#include <sys/stat.h>

#include "lib/util/file.h"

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
