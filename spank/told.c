#include "spank/told.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Nothing removes the mark of an salloc, and job IDs come round again. */
    MARK_LIFETIME_S = 24 * 3600
};

struct mark {
    char path[64];
};

static struct mark mark_of(uid_t uid, uint32_t job_id)
{
    struct mark mark;

    snprintf(mark.path, sizeof mark.path, "/tmp/.dcprof-told-%u-%u", uid, job_id);
    return mark;
}

void told_set(uint32_t job_id)
{
    struct mark mark = mark_of(getuid(), job_id);

    unlink(mark.path);
    mknod(mark.path, S_IFREG | S_IRUSR, 0);
}

bool told_is_set(uid_t uid, uint32_t job_id)
{
    struct mark mark = mark_of(uid, job_id);
    struct stat status;

    return lstat(mark.path, &status) == 0 && status.st_uid == uid &&
           time(NULL) - status.st_mtime < MARK_LIFETIME_S;
}

void told_clear(uid_t uid, uint32_t job_id)
{
    struct mark mark = mark_of(uid, job_id);

    if (told_is_set(uid, job_id))
        unlink(mark.path);
}
