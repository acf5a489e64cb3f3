#include "bcc_follower/follower.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/buffer.h"
#include "lib/util/log.h"

enum {
    READ_BYTES = 64 << 10,
    MAX_LINE_BYTES = 64 << 10,
    MARK_BYTES = 256,
};

struct open_log {
    int fd; /* -1 for none */
    struct stat identity;
    off_t offset;
    char mark[MARK_BYTES]; /* the bytes that end at `offset`, to notice when they are replaced */
    size_t mark_length;
    struct buffer unfinished; /* a line without its end */
    int64_t line_number;
    bool unreadable;
    struct bcc_log log;
};

struct follower {
    const char *path;
    struct open_log current;
    struct open_log renamed; /* a tool that was not restarted goes on writing there */
    int last_errno;
    bool warned_of_lines;
};

static void close_log(struct open_log *file)
{
    if (file->fd >= 0)
        close(file->fd);
    buffer_free(&file->unfinished);
    *file = (struct open_log){.fd = -1, .log = file->log};
}

struct follower *follower_create(const char *path, enum bcc_tool tool, struct bcc_node *node)
{
    struct follower *follower = xcalloc(1, sizeof *follower);

    follower->path = path;
    follower->current = (struct open_log){.fd = -1, .log = {.node = node, .expected = tool}};
    follower->renamed.fd = -1;
    return follower;
}

void follower_destroy(struct follower *follower)
{
    close_log(&follower->current);
    close_log(&follower->renamed);
    free(follower);
}

static void take_lines(struct open_log *file)
{
    struct buffer *bytes = &file->unfinished;
    struct span rest = {bytes->data, bytes->data + bytes->length};
    struct line line;

    /* A writer without O_APPEND leaves a hole when its file is truncated. */
    while (!span_empty(rest) && *rest.at == '\0')
        rest.at++;
    while (memchr(rest.at, '\n', span_length(rest)) || span_length(rest) > MAX_LINE_BYTES) {
        input_split_line(&rest, &line);
        line.number = ++file->line_number;
        bcc_log_read(&file->log, &line);
    }
    memmove(bytes->data, rest.at, span_length(rest));
    buffer_set_length(bytes, span_length(rest));
}

static void extend_mark(struct open_log *file, const char *data, size_t length)
{
    size_t added = MIN(length, MARK_BYTES);
    size_t kept = MIN(file->mark_length, MARK_BYTES - added);

    memmove(file->mark, file->mark + file->mark_length - kept, kept);
    memcpy(file->mark + kept, data + length - added, added);
    file->mark_length = kept + added;
}

/* The size alone misses a file that was truncated and has grown again since the last look. */
static bool was_truncated(const struct open_log *file)
{
    char now[MARK_BYTES];
    ssize_t got = pread(file->fd, now, file->mark_length, file->offset - (off_t)file->mark_length);

    return got >= 0 && ((size_t)got != file->mark_length || memcmp(now, file->mark, got) != 0);
}

static bool read_new(struct open_log *file, const char *path)
{
    bool any = false;

    if (file->fd < 0)
        return false;
    if (was_truncated(file)) {
        log_line("%s was truncated; lines written since the last poll may be missing", path);
        file->offset = lseek(file->fd, 0, SEEK_SET);
        file->mark_length = 0;
        file->line_number = 0;
        buffer_free(&file->unfinished);
    }
    for (;;) {
        char *room = buffer_reserve(&file->unfinished, READ_BYTES);
        ssize_t got = read(file->fd, room, READ_BYTES);
        bool failed = got < 0 && errno != EAGAIN && errno != EINTR;

        if (failed && !file->unreadable)
            log_line("%s: %s; its figures stand still", path, strerror(errno));
        file->unreadable = failed;
        if (got <= 0)
            return any;
        any = true;
        extend_mark(file, room, (size_t)got);
        file->offset += got;
        buffer_set_length(&file->unfinished, file->unfinished.length + (size_t)got);
        take_lines(file);
    }
}

static bool is_open_as(const struct open_log *file, const struct stat *status)
{
    return file->fd >= 0 && file->identity.st_dev == status->st_dev &&
           file->identity.st_ino == status->st_ino;
}

/* Returns an errno, or 0. */
static int open_if_new(struct follower *follower)
{
    struct stat status;

    if (stat(follower->path, &status) < 0)
        return errno;
    if (is_open_as(&follower->current, &status) || is_open_as(&follower->renamed, &status))
        return 0;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    int fd = open(follower->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno;
    if (follower->current.fd >= 0) {
        close_log(&follower->renamed);
        follower->renamed = follower->current;
    }
    follower->current = (struct open_log){.fd = fd, .log = follower->current.log};
    fstat(fd, &follower->current.identity);
    return 0;
}

static void warn_of_skipped_lines(struct follower *follower)
{
    const struct skipped_lines *skipped = &follower->current.log.skipped;

    if (skipped->count == 0 || follower->warned_of_lines)
        return;
    log_line("%s:%jd: skipping lines that cannot be read; the first is: %s", follower->path,
             (intmax_t)skipped->first_number, skipped->first);
    follower->warned_of_lines = true;
}

bool follower_poll(struct follower *follower)
{
    /* First, because a second rotation closes it. */
    bool any = read_new(&follower->renamed, follower->path);

    any |= read_new(&follower->current, follower->path);
    int failure = open_if_new(follower);
    if (failure && failure != follower->last_errno)
        log_line("%s: %s; waiting for it", follower->path, strerror(failure));
    follower->last_errno = failure;
    any |= read_new(&follower->current, follower->path);
    warn_of_skipped_lines(follower);
    return any;
}
