#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/profile/distinct.h"
#include "lib/profile/file_content.h"
#include "lib/profile/profile.h"
#include "lib/util/alloc.h"
#include "lib/util/clock.h"
#include "lib/util/text.h"

DEFINE_RECORD(io_counters, IO_COUNTER_COLUMNS);
DEFINE_RECORD(file_use, FILE_USE_COLUMNS);
DEFINE_RECORD(rank_share, RANK_SHARE_COLUMNS);
DEFINE_RECORD(file_row, FILE_COLUMNS);
DEFINE_RECORD(directory_row, DIRECTORY_COLUMNS);
DEFINE_RECORD(mount_row, MOUNT_COLUMNS);
DEFINE_RECORD(failed_lookup_row, FAILED_LOOKUP_COLUMNS);

int64_t file_use_time_ns(const struct file_use *use)
{
    int64_t moving =
        value_sum(histogram_sum(&use->read_latency_ns), histogram_sum(&use->write_latency_ns));

    return value_sum(moving, value_sum(use->sync_ns, use->metadata_ns));
}

/* A byte counts as a nanosecond, so that files that are big and files that are slow both stay. */
static double use_weight(const struct file_use *use)
{
    return (double)value_sum(use->read_bytes, use->write_bytes) + (double)file_use_time_ns(use) +
           (double)use->opens;
}

bool file_is_data(const struct file_row *file)
{
    return file->path && text_equal(file->content ?: file_content(file->path, &file->use), "data");
}

bool directory_is_data(const struct directory_row *row)
{
    return row->path && text_equal(row->content ?: directory_content(row->path, &row->use), "data");
}

void profile_classify_files(struct profile *profile)
{
    TABLE_FOR_EACH (struct file_row, row, &profile->files) {
        if (row->path && !row->content)
            text_set(&row->content, file_content(row->path, &row->use));
        if (file_is_data(row) && row->use.mapped_bytes > 0)
            profile_note_uncounted(profile, "mapped");
    }
    TABLE_FOR_EACH (struct directory_row, row, &profile->directories)
        if (row->path && !row->content)
            text_set(&row->content, directory_content(row->path, &row->use));
}

/* The job's data comes before all else. */
#define BEHIND_DATA 0x1p52

static bool may_be_data(const char *content)
{
    return !content || text_equal(content, "data");
}

static double file_weight(const void *row)
{
    const struct file_row *file = row;

    if (!may_be_data(file->content))
        return use_weight(&file->use) - BEHIND_DATA;
    return use_weight(&file->use) + (file->mapped ? (double)or_zero(file->use.mapped_bytes) : 0);
}

/* Any program looks at the directories above its own, and uses no file there. */
static double directory_weight(const void *row)
{
    const struct directory_row *directory = row;
    bool holds_data = may_be_data(directory->content) && directory->step_file_count != 0;

    return use_weight(&directory->use) - (holds_data ? 0 : BEHIND_DATA);
}

static double mount_weight(const void *row)
{
    return use_weight(&((const struct mount_row *)row)->use);
}

static double failed_lookup_weight(const void *row)
{
    return (double)((const struct failed_lookup_row *)row)->count;
}

/* Puts a star for the directory's own name, or if it has one already, for its parent's. */
static void coarsen_directory(void *row)
{
    struct directory_row *directory = row;
    const char *path = directory->path;
    const char *slash = path ? strrchr(path, '/') : NULL;

    if (slash && strcmp(slash, "/*") == 0)
        slash = memrchr(path, '/', slash - path);
    if (!slash || !slash[1])
        return;
    directory->path = xasprintf("%.*s/*", (int)(slash - path), path);
    free((void *)path);
}

/* Only where every call was timed: otherwise the bytes and the time are of different calls. */
static double rate(int64_t bytes, int64_t calls, const struct histogram *latency_ns)
{
    if (!known(bytes) || latency_ns->count != calls || latency_ns->sum == 0)
        return NAN;
    return (double)bytes * NS_PER_S / (double)latency_ns->sum;
}

static void derive_use(struct file_use *use)
{
    use->read_bytes_per_s = rate(use->read_bytes, use->reads, &use->read_latency_ns);
    use->write_bytes_per_s = rate(use->write_bytes, use->writes, &use->write_latency_ns);
}

static void derive_files(struct profile *profile)
{
    TABLE_FOR_EACH (struct file_row, file, &profile->files) {
        derive_use(&file->use);
        if (!file->path)
            text_set(&file->content, NULL);
    }
}

static void derive_directories(struct profile *profile)
{
    TABLE_FOR_EACH (struct directory_row, row, &profile->directories) {
        derive_use(&row->use);
        row->file_count = distinct_count(row->file_sample, row->step_file_count, row->file_count);
        if (!row->path)
            text_set(&row->content, NULL);
    }
}

static void derive_mounts(struct profile *profile)
{
    TABLE_FOR_EACH (struct mount_row, row, &profile->mounts) {
        derive_use(&row->use);
        row->file_count = distinct_count(row->file_sample, row->step_file_count, row->file_count);
    }
}

const struct table_spec files_spec = {
    .name = "files",
    .description = "The heaviest files, merged across ranks and nodes; the job's data comes first.",
    ROWS_OF(file_row),
    .limit = 1024,
    .part_limit = 512,
    .weight = file_weight,
    .heaviest_first = true,
    .derive = derive_files,
};

const struct table_spec directories_spec = {
    .name = "directories",
    .description = "All files, folded ones too, summed by the directory that holds them.",
    ROWS_OF(directory_row),
    .limit = 256,
    .part_limit = 128,
    .weight = directory_weight,
    .coarsen = coarsen_directory,
    .heaviest_first = true,
    .derive = derive_directories,
};

const struct table_spec mounts_spec = {
    .name = "mounts",
    .description = "All files, summed by file system.",
    ROWS_OF(mount_row),
    .limit = 64,
    .part_limit = 64,
    .weight = mount_weight,
    .heaviest_first = true,
    .derive = derive_mounts,
};

const struct table_spec failed_lookups_spec = {
    .name = "failed_lookups",
    .description = "Opens and stats that failed.",
    ROWS_OF(failed_lookup_row),
    .limit = 256,
    .part_limit = 128,
    .weight = failed_lookup_weight,
    .heaviest_first = true,
};
