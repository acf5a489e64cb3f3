#include "spank/told.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Nothing removes the mark of an salloc, and job IDs come round again. */
    MARK_LIFETIME_S = 24 * 3600
};

static const int most_tellings[TOLD_KINDS] = {
    [TOLD_NO_SUMMARY] = 1, [TOLD_SUMMARY] = 3, [TOLD_ONLY_FAILED] = 1,
    [TOLD_FAILURE] = 5,    [TOLD_NO_MORE] = 1,
};

struct mark {
    uid_t uid;
    char path[80];
};

static struct mark mark_of(uid_t uid, uint32_t job_id, enum told what, int telling)
{
    struct mark mark = {.uid = uid};

    snprintf(mark.path, sizeof mark.path, "/tmp/.dcprof-told-%u-%u-%d-%d", uid, job_id, what,
             telling);
    return mark;
}

static bool is_set(const struct mark *mark)
{
    struct stat status;

    return lstat(mark->path, &status) == 0 && status.st_uid == mark->uid &&
           time(NULL) - status.st_mtime < MARK_LIFETIME_S;
}

static bool create(const struct mark *mark)
{
    return mknod(mark->path, S_IFREG | S_IRUSR, 0) == 0;
}

bool told_add(uint32_t job_id, enum told what)
{
    for (int telling = 0; telling < most_tellings[what]; telling++) {
        struct mark mark = mark_of(getuid(), job_id, what, telling);

        if (create(&mark))
            return true;
        /* It is an earlier job's. Where no mark can be made, the user is told each time. */
        if (!is_set(&mark)) {
            unlink(mark.path);
            create(&mark);
            return true;
        }
    }
    return false;
}

bool told_has(uid_t uid, uint32_t job_id, enum told what)
{
    struct mark mark = mark_of(uid, job_id, what, 0);

    return is_set(&mark);
}

void told_clear(uid_t uid, uint32_t job_id)
{
    for (enum told what = 0; what < TOLD_KINDS; what++) {
        for (int telling = 0; telling < most_tellings[what]; telling++) {
            struct mark mark = mark_of(uid, job_id, what, telling);

            if (is_set(&mark))
                unlink(mark.path);
        }
    }
}
