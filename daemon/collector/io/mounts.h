/* The file systems that a step has in view, and what it did on each. */
#pragma once

#include "lib/config/config.h"
#include "lib/profile/profile.h"

enum {
    MOUNT_METRICS = 4
};

struct mount_sums {
    struct file_use use;
    int64_t file_count;
    const char *file_sample; /* lib/profile/distinct.h */
    struct series series[MOUNT_METRICS];
};

struct mount {
    char *path; /* NULL in the one that stands for any unknown mount */
    size_t length;
    char *shown_path, *type;
    char *volume; /* NULL on a shared file system */
    uint32_t id, device;
    bool spilled;            /* some calls on it were counted without their file's name */
    struct mount_sums *sums; /* NULL until it is used */
    struct mount *next;
};

struct mounts {
    const struct files_config *config;
    const char *kernel; /* tells this running kernel from any other */
    struct mount unknown, *list;
    size_t count;
};

void mounts_clear(struct mounts *mounts);

/* Finds or adds a mount. `device` is in the kernel's encoding. With a `length` of 0, as for a path
 * that was cut, it goes by `id`. None of these returns NULL. */
struct mount *mounts_note(struct mounts *mounts, const char *path, size_t length, const char *type,
                          uint32_t id, uint32_t device);
struct mount *mounts_by_id(struct mounts *mounts, uint32_t id);
/* The deepest one above `path`. A `device` other than 0 overrules the path, which may hold links.
 */
struct mount *mounts_by_path(struct mounts *mounts, const char *path, uint32_t device);
/* Adds those of a /proc/PID/mountinfo, whose text it changes. */
void mounts_read_table(struct mounts *mounts, char *text);

struct mount_sums *mount_sums(struct mount *mount);
void mount_add_to_series(struct mount *mount, const struct io_counters *amounts, int64_t from_us,
                         int64_t to_us);
/* Adds the mounts table, and the series of mounts, the job and the node. */
void mounts_fill(const struct mounts *mounts, const char *node, struct profile *part);
