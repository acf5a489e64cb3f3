#include "spank/marker.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Nothing removes the marker of an salloc, and job IDs come round again. */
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

    snprintf(marker.path, sizeof marker.path, "/tmp/.dcprof-told-%u-%u-%d-%d", uid, job_id, kind,
             index);
    return marker;
}

static bool is_set(const struct marker *marker)
{
    struct stat status;

    return lstat(marker->path, &status) == 0 && status.st_uid == marker->uid &&
           time(NULL) - status.st_mtime < MARKER_LIFETIME_S;
}

static bool create(const struct marker *marker)
{
    return mknod(marker->path, S_IFREG | S_IRUSR, 0) == 0;
}

bool marker_add(uint32_t job_id, enum marker_kind kind)
{
    for (int index = 0; index < max_counts[kind]; index++) {
        struct marker marker = marker_of(getuid(), job_id, kind, index);

        if (create(&marker))
            return true;
        /* A stale marker is an earlier job's. If none can be made, always print. */
        if (!is_set(&marker)) {
            unlink(marker.path);
            create(&marker);
            return true;
        }
    }
    return false;
}

bool marker_has(uid_t uid, uint32_t job_id, enum marker_kind kind)
{
    struct marker marker = marker_of(uid, job_id, kind, 0);

    return is_set(&marker);
}

void marker_clear(uid_t uid, uint32_t job_id)
{
    for (enum marker_kind kind = 0; kind < MARKER_KINDS; kind++) {
        for (int index = 0; index < max_counts[kind]; index++) {
            struct marker marker = marker_of(uid, job_id, kind, index);

            if (is_set(&marker))
                unlink(marker.path);
        }
    }
}
