#include "lib/util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/alloc.h"

enum {
    READ_BYTES = 16 * 1024
};

int file_read_fd(int fd, size_t limit, struct buffer *out, struct error *error)
{
    for (size_t total = 0; total <= limit;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(out, READ_BYTES), READ_BYTES));

        buffer_set_length(out, out->length + (got > 0 ? (size_t)got : 0));
        if (got <= 0)
            return got == 0 ? 0 : error_errno(error, "cannot read");
        total += (size_t)got;
    }
    errno = EFBIG;
    return error_set(error, "larger than the limit of %zu bytes", limit);
}

int file_read(const char *path, size_t limit, struct buffer *out, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return error_errno(error, "%s", path);
    int status = file_read_fd(fd, limit, out, error);
    close(fd);
    return status < 0 ? error_prefix(error, "%s", path) : 0;
}

int file_write_fd(int fd, const void *data, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, length - done));

        if (wrote < 0)
            return -1;
        done += (size_t)wrote;
    }
    return 0;
}

/* Best effort: not every file system can sync a directory. */
static void sync_parent(const char *path)
{
    char *copy = xstrdup(path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
    free(copy);
}

int file_write_atomic(const char *path, const void *data, size_t length, mode_t mode,
                      struct error *error)
{
    char *temporary = xasprintf("%s.tmp-XXXXXX", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    int status = 0;

    if (fd < 0 || fchmod(fd, mode) < 0 || file_write_fd(fd, data, length) < 0 || fsync(fd) < 0 ||
        rename(temporary, path) < 0)
        status = error_errno(error, "cannot write %s", path);
    if (fd >= 0) {
        close(fd);
        if (status < 0)
            unlink(temporary);
        else
            sync_parent(path);
    }
    free(temporary);
    return status;
}
