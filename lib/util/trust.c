#include "lib/util/trust.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40 /* as the kernel */
};

/* Resolves a path the way the kernel does, one name at a time. */
struct path_walk {
    char done[PATH_MAX]; /* has no links; empty for the root */
    char rest[PATH_MAX];
    int links;
};

static int fail(int code, const char *path, struct error *error)
{
    errno = code;
    return error_errno(error, "%s", path);
}

static int check_entry(const char *path, uid_t owner, bool is_last, struct stat *status,
                       struct error *error)
{
    if (lstat(path, status) < 0)
        return error_errno(error, "%s", path);

    mode_t mode = status->st_mode;
    bool others_write = (mode & S_IWOTH) || ((mode & S_IWGRP) && status->st_gid != 0);
    bool guards_entries = S_ISDIR(mode) && (mode & S_ISVTX) && !is_last;
    errno = EPERM;
    if (status->st_uid != 0 && status->st_uid != owner)
        return error_set(error, "%s belongs to uid %u, who is not trusted", path, status->st_uid);
    if (others_write && !guards_entries && !S_ISLNK(mode))
        return error_set(error, "%s can be written by others (mode %o)", path, mode & ALLPERMS);
    return 0;
}

static void go_up(struct path_walk *walk)
{
    char *slash = strrchr(walk->done, '/');

    if (slash)
        *slash = '\0';
}

/* Moves the next name from `rest` to `done`. */
static int advance(struct path_walk *walk, struct error *error)
{
    char *name = walk->rest + strspn(walk->rest, "/");
    size_t length = strcspn(name, "/"), used = strlen(walk->done);

    if (used + 1 + length >= sizeof walk->done)
        return fail(ENAMETOOLONG, walk->done, error);
    if (length == 2 && strncmp(name, "..", 2) == 0)
        go_up(walk);
    else if (length > 1 || (length == 1 && name[0] != '.'))
        snprintf(walk->done + used, sizeof walk->done - used, "/%.*s", (int)length, name);
    name += length + strspn(name + length, "/");
    memmove(walk->rest, name, strlen(name) + 1);
    return 0;
}

static int follow_link(struct path_walk *walk, struct error *error)
{
    char target[PATH_MAX];
    ssize_t length = readlink(walk->done, target, sizeof target);

    if (length < 0)
        return error_errno(error, "%s", walk->done);
    if (++walk->links > MAX_LINKS)
        return fail(ELOOP, walk->done, error);
    if (length + 1 + strlen(walk->rest) >= sizeof target)
        return fail(ENAMETOOLONG, walk->done, error);
    target[length] = '/';
    memcpy(target + length + 1, walk->rest, strlen(walk->rest) + 1);
    memcpy(walk->rest, target, strlen(target) + 1);
    if (target[0] == '/')
        walk->done[0] = '\0';
    go_up(walk);
    return 0;
}

static int start_walk(struct path_walk *walk, const char *path, struct error *error)
{
    char folder[PATH_MAX] = "";

    if (path[0] == '\0')
        return fail(ENOENT, "an empty path", error);
    if (path[0] != '/' && !getcwd(folder, sizeof folder))
        return error_errno(error, "%s", path);
    if (snprintf(walk->rest, sizeof walk->rest, "%s/%s", folder, path) >= (int)sizeof walk->rest)
        return fail(ENAMETOOLONG, path, error);
    return 0;
}

int trust_path(const char *path, uid_t owner, struct error *error)
{
    struct path_walk walk = {0};
    struct stat status;

    if (start_walk(&walk, path, error) < 0)
        return -1;
    for (;;) {
        if (check_entry(walk.done[0] ? walk.done : "/", owner, !walk.rest[0], &status, error) < 0)
            return -1;
        if (!S_ISLNK(status.st_mode) && !walk.rest[0])
            return 0;
        if ((S_ISLNK(status.st_mode) ? follow_link(&walk, error) : advance(&walk, error)) < 0)
            return -1;
    }
}

int trust_setting(const char *key, const char *path, uid_t owner, struct error *error)
{
    if (trust_path(path, owner, error) == 0 || errno == ENOENT)
        return 0;
    return error_prefix(error, "refusing %s", key);
}
