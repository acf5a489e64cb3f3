/* A regular file is written beside the old one and renamed over it. Where that would lose something
 * (its other links, its owner, its ACL) or is not allowed, it is written in place once the room for
 * it is reserved. Devices, pipes and names such as /dev/stdout are simply written to. */
#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/file.h"

enum {
    MAX_LINKS = 40
};

enum replacement {
    REPLACED,
    FAILED, /* with errno */
    NOT_POSSIBLE,
};

static char *path_beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');

    return xasprintf("%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

static bool is_in_proc(const char *path)
{
    char *directory = path_beside(path, ".");
    struct statfs file_system;
    bool is_proc = statfs(directory, &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC;

    free(directory);
    return is_proc;
}

/* Where the symbolic links lead. NULL if they lead through /proc,
 * as /dev/stdout does: that names a descriptor, whose holder would be left with the old file. */
static char *follow_links(const char *start)
{
    char *path = xstrdup(start), target[PATH_MAX];

    for (int links = 0; links < MAX_LINKS && !is_in_proc(path); links++) {
        ssize_t length = readlink(path, target, sizeof target - 1);

        if (length < 0)
            return path;
        target[length] = '\0';

        char *next = path_beside(target[0] == '/' ? "" : path, target);
        free(path);
        path = next;
    }
    free(path);
    return NULL;
}

static bool has_acl(const char *path)
{
    return getxattr(path, "system.posix_acl_access", NULL, 0) > 0;
}

/* The same people must be able to read the new file as the old. */
static bool take_over_access(int fd, const char *path, const struct stat *old)
{
    fremovexattr(fd, "system.posix_acl_access"); /* the folder's default */
    return old->st_nlink == 1 && !has_acl(path) && fchown(fd, old->st_uid, old->st_gid) == 0 &&
           fchmod(fd, old->st_mode & ACCESSPERMS) == 0;
}

/* `old` is NULL for a new file, which gets its mode from the umask or the folder's default ACL. */
static enum replacement replace(const char *path, const struct stat *old, const struct buffer *text)
{
    char name[32];
    unsigned salt = (unsigned)getpid();

    (void)!getrandom(&salt, sizeof salt, GRND_NONBLOCK);
    snprintf(name, sizeof name, ".dcprof-%08x", salt);

    char *temporary = path_beside(path, name);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    enum replacement result = NOT_POSSIBLE;

    if (fd >= 0 && (!old || take_over_access(fd, path, old))) {
        /* A network file system may tell of a full disk only at the sync. */
        if (file_write_fd(fd, text->data, text->length) < 0 || (fsync(fd) < 0 && errno != EINVAL))
            result = FAILED;
        else if (rename(temporary, path) == 0)
            result = REPLACED;
    }

    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && result != REPLACED)
        unlink(temporary);
    free(temporary);
    errno = cause;
    return result;
}

static int overwrite(int fd, const struct buffer *text)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return -1;
    if (S_ISREG(status.st_mode) && text->length > 0 &&
        fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)text->length) < 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
        return -1;
    if (file_write_fd(fd, text->data, text->length) < 0)
        return -1;
    return S_ISREG(status.st_mode) ? ftruncate(fd, (off_t)text->length) : 0;
}

static int write_in_place(const char *path, const struct buffer *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

    if (fd < 0)
        return -1;
    if (overwrite(fd, text) == 0)
        return close(fd);

    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* The name to rename over, or NULL. `old` is what the kernel found at the path, or NULL: it refuses
 * links that others have planted in /tmp, so no link is followed to any other file. */
static char *name_to_replace(const char *path, const struct stat *old)
{
    struct stat found;

    if (!old)
        return lstat(path, &found) < 0 && errno == ENOENT ? xstrdup(path) : NULL;

    /* An empty file has nothing to lose, and may be one that the caller made and still has open. */
    bool is_replaceable = S_ISREG(old->st_mode) && old->st_size > 0 && access(path, W_OK) == 0;
    char *target = is_replaceable ? follow_links(path) : NULL;
    if (target && lstat(target, &found) == 0 && found.st_dev == old->st_dev &&
        found.st_ino == old->st_ino)
        return target;
    free(target);
    return NULL;
}

int output_file_write(const char *path, const struct buffer *text, struct error *error)
{
    struct stat found;
    const struct stat *old = stat(path, &found) == 0 ? &found : NULL;
    char *target = name_to_replace(path, old);
    enum replacement result = target ? replace(target, old, text) : NOT_POSSIBLE;
    bool failed = result == NOT_POSSIBLE ? write_in_place(path, text) < 0 : result == FAILED;
    int status = failed ? error_errno(error, "cannot write %s", path) : 0;

    free(target);
    return status;
}
