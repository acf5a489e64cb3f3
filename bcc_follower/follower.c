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
    TAIL_BYTES = 256,
};

struct open_log {
    int fd; /* -1 for none */
    struct stat identity;
    off_t offset;
    char tail[TAIL_BYTES]; /* the bytes that end at `offset`, to notice when they are replaced */
    size_t tail_length;
    struct buffer unfinished; /* a line without its end */
    int64_t line_number;
    bool unreadable;
    struct bcc_log log;
};

struct log_follower {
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

struct log_follower *follower_create(const char *path, enum bcc_tool tool, struct bcc_node *node)
{
    struct log_follower *follower = xcalloc(1, sizeof *follower);

    follower->path = path;
    follower->current = (struct open_log){.fd = -1, .log = {.node = node, .expected = tool}};
    follower->renamed.fd = -1;
    return follower;
}

void follower_destroy(struct log_follower *follower)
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

static void update_tail(struct open_log *file, const char *data, size_t length)
{
    size_t added = MIN(length, TAIL_BYTES);
    size_t kept = MIN(file->tail_length, TAIL_BYTES - added);

    memmove(file->tail, file->tail + file->tail_length - kept, kept);
    memcpy(file->tail + kept, data + length - added, added);
    file->tail_length = kept + added;
}

/* The size alone misses a file that was truncated and has grown again since the last poll. */
static bool was_truncated(const struct open_log *file)
{
    char now[TAIL_BYTES];
    ssize_t got = pread(file->fd, now, file->tail_length, file->offset - (off_t)file->tail_length);

    return got >= 0 && ((size_t)got != file->tail_length || memcmp(now, file->tail, got) != 0);
}

static bool read_new(struct open_log *file, const char *path)
{
    bool any = false;

    if (file->fd < 0)
        return false;
    if (was_truncated(file)) {
        log_line("%s was truncated; lines written since the last poll may be missing", path);
        file->offset = lseek(file->fd, 0, SEEK_SET);
        file->tail_length = 0;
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
        update_tail(file, room, (size_t)got);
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
static int open_if_new(struct log_follower *follower)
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

static void warn_of_skipped_lines(struct log_follower *follower)
{
    const struct skipped_lines *skipped = &follower->current.log.skipped;

    if (skipped->count == 0 || follower->warned_of_lines)
        return;
    log_line("%s:%jd: skipping lines that cannot be read; the first is: %s", follower->path,
             (intmax_t)skipped->first_number, skipped->first);
    follower->warned_of_lines = true;
}

bool follower_poll(struct log_follower *follower)
{
    /* Read the renamed file first: open_if_new closes it if the log has been rotated again. */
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
