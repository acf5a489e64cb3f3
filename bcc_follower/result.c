#include "bcc_follower/result.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bcc_follower/snapshot.h"
#include "bcc_follower/web.h"
#include "lib/legacy/legacy.h"
#include "lib/util/alloc.h"
#include "lib/util/file.h"
#include "lib/util/log.h"

enum {
    SILENT_ROUNDS_TO_WARN = 3
};

struct result {
    const char *output;
    mode_t mode;
    int size;
    struct web *web;
    bool started;
    bool write_failed;
};

struct result *result_create(const struct options *options, int size, struct error *error)
{
    struct web *web = NULL;
    mode_t mask = umask(0);

    umask(mask);
    if (options->port && !(web = web_start((uint16_t)options->port, options->any_user, error)))
        return NULL;
    struct result *result = xcalloc(1, sizeof *result);
    *result =
        (struct result){.output = options->output, .mode = 0666 & ~mask, .size = size, .web = web};
    return result;
}

/* A device or a pipe is written to, never replaced; nor is a symbolic link. */
static int write_file(const char *path, mode_t mode, const struct buffer *text, struct error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    int outcome = 0;

    if (!exists || S_ISREG(status.st_mode)) {
        char *target = realpath(path, NULL);

        outcome = file_write_atomic(target ?: path, text->data, text->length,
                                    exists ? status.st_mode & ACCESSPERMS : mode, error);
        free(target);
        return outcome;
    }
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || file_write_fd(fd, text->data, text->length) < 0)
        outcome = error_errno(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return outcome;
}

static int write_text(const struct result *result, const struct profile *profile,
                      struct error *error)
{
    struct buffer text = {0};
    int status = 0;

    legacy_write_text(&(struct legacy_source){.profile = profile, .rank_is_node_index = true},
                      &text);
    if (result->output)
        status = write_file(result->output, result->mode, &text, error);
    else if (file_write_fd(STDOUT_FILENO, text.data, text.length) < 0)
        status = error_errno(error, "cannot write the result");
    buffer_free(&text);
    return status;
}

static int publish(struct result *result, const struct sender *senders, struct error *error)
{
    struct profile *profile = profile_create();
    int status = 0;

    for (int rank = 0; rank < result->size && status == 0; rank++)
        if (senders[rank].snapshot.data)
            status = snapshot_decode(&senders[rank].snapshot, rank, profile, error);
    if (status == 0)
        status = write_text(result, profile, error);
    if (result->web)
        web_show(result->web, profile);
    else
        profile_destroy(profile);
    return status;
}

int result_update(struct result *result, const struct sender *senders, bool changed, bool last,
                  struct error *error)
{
    if (changed || !result->started || result->write_failed) {
        bool failed = publish(result, senders, error) < 0;

        if (failed && (last || !result->started))
            return -1;
        if (failed && !result->write_failed)
            log_line("%s; will try again", error->text);
        result->write_failed = failed;
        result->started = true;
    }
    for (int rank = 1; rank < result->size; rank++) {
        if (last && senders[rank].silent_rounds > 0)
            return error_set(error, "rank %d did not answer; its figures are old or missing", rank);
        if (senders[rank].silent_rounds == SILENT_ROUNDS_TO_WARN)
            log_line("rank %d does not answer; its last figures stand until it does", rank);
    }
    return 0;
}
