#include "spank/marker.h"

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MARKER_PREFIX "/tmp/.dcprof-told-"

enum {
    /* A marker may outlive its job, and job IDs come round again. */
    MARKER_LIFETIME_S = 24 * 3600
};

static const int max_counts[MARKER_KINDS] = {
    [MARKER_NO_SUMMARY] = 1, [MARKER_SUMMARY] = 3, [MARKER_ONLY_FAILED] = 1,
    [MARKER_FAILURE] = 5,    [MARKER_NO_MORE] = 1,
};

struct marker {
    uid_t uid;
    char path[80];
};

static struct marker marker_of(uid_t uid, uint32_t job_id, enum marker_kind kind, int index)
{
    struct marker marker = {.uid = uid};

    snprintf(marker.path, sizeof marker.path, MARKER_PREFIX "%u-%u-%d-%d", uid, job_id, kind,
             index);
    return marker;
}

/* When the file was made; 0 if there is none, or it is another user's. */
static time_t made_at(const char *path, uid_t uid)
{
    struct stat status;

    return lstat(path, &status) == 0 && status.st_uid == uid ? status.st_mtime : 0;
}

static bool is_recent(const char *path, uid_t uid)
{
    return time(NULL) - made_at(path, uid) < MARKER_LIFETIME_S;
}

/* Markers stay behind if salloc is killed, or srun is run on a node other than the script's. */
static void remove_stale_markers(void)
{
    char pattern[64];
    glob_t found = {0};

    snprintf(pattern, sizeof pattern, MARKER_PREFIX "%u-*", getuid());
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (!is_recent(found.gl_pathv[i], getuid()))
                unlink(found.gl_pathv[i]);
    globfree(&found);
}

bool marker_add(uint32_t job_id, enum marker_kind kind)
{
    for (int index = 0; index < max_counts[kind]; index++) {
        struct marker marker = marker_of(getuid(), job_id, kind, index);

        if (is_recent(marker.path, marker.uid))
            continue;
        remove_stale_markers();
        /* A parallel step may have made it meanwhile. If none can be made, always print. */
        if (mknod(marker.path, S_IFREG | S_IRUSR, 0) == 0 || !is_recent(marker.path, marker.uid))
            return true;
    }
    return false;
}

bool marker_has(uid_t uid, uint32_t job_id, enum marker_kind kind)
{
    struct marker marker = marker_of(uid, job_id, kind, 0);

    return is_recent(marker.path, uid);
}

void marker_clear(uid_t uid, uint32_t job_id)
{
    for (enum marker_kind kind = 0; kind < MARKER_KINDS; kind++) {
        for (int index = 0; index < max_counts[kind]; index++) {
            struct marker marker = marker_of(uid, job_id, kind, index);

            if (made_at(marker.path, uid))
                unlink(marker.path);
        }
    }
}
