#include "daemon/collector/io/mounts.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/collector/io/paths.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

enum {
    MAX_MOUNTS = 1024,
    /* Leaves room for those that turn up in use. */
    MAX_LISTED_MOUNTS = MAX_MOUNTS / 2,
    MINOR_BITS = 20,
};

static const struct {
    const char *name;
    size_t offset;
    bool for_node;
} metrics[MOUNT_METRICS] = {
    {"file_read_bytes", offsetof(struct io_counters, file_read_bytes), true},
    {"file_write_bytes", offsetof(struct io_counters, file_write_bytes), true},
    {"file_calls", offsetof(struct io_counters, file_calls), false},
    {"file_time_ns", offsetof(struct io_counters, file_time_ns), false},
};

static void free_sums(struct mount_sums *sums)
{
    if (sums)
        text_set(&sums->file_sample, NULL);
    free(sums);
}

void mounts_clear(struct mounts *mounts)
{
    for (struct mount *mount = mounts->list, *next; mount; mount = next) {
        next = mount->next;
        free(mount->path);
        free(mount->shown_path);
        free(mount->type);
        free(mount->volume);
        free_sums(mount->sums);
        free(mount);
    }
    free_sums(mounts->unknown.sums);
}

/* One kernel and one device are one file system. A UUID would not do: disks that were written from
 * one image share it. */
static char *name_volume(const struct mounts *mounts, const char *type, uint32_t device)
{
    if (text_in_list(type, mounts->config->shared_types))
        return NULL;
    return xasprintf("%s:%u:%u", mounts->kernel, device >> MINOR_BITS,
                     device & ((1 << MINOR_BITS) - 1));
}

struct mount *mounts_by_id(struct mounts *mounts, uint32_t id)
{
    for (struct mount *mount = mounts->list; mount; mount = mount->next) {
        if (mount->id == id && id)
            return mount;
    }
    return &mounts->unknown;
}

struct mount *mounts_note(struct mounts *mounts, const char *path, size_t length, const char *type,
                          uint32_t id, uint32_t device)
{
    struct mount *mount;

    if (length == 0)
        return mounts_by_id(mounts, id);
    for (mount = mounts->list; mount; mount = mount->next) {
        if (mount->device == device && mount->length == length &&
            memcmp(mount->path, path, length) == 0 && strcmp(mount->type, type) == 0) {
            mount->id = id;
            return mount;
        }
    }
    if (mounts->count == MAX_MOUNTS)
        return &mounts->unknown;

    mount = xcalloc(1, sizeof *mount);
    *mount = (struct mount){
        .path = xstrndup(path, length),
        .length = length,
        .shown_path = path_hide(xstrndup(path, length), mounts->config->hide),
        .type = xstrdup(type),
        .volume = name_volume(mounts, type, device),
        .id = id,
        .device = device,
        .next = mounts->list,
    };
    mounts->list = mount;
    mounts->count++;
    return mount;
}

static bool is_above(const struct mount *mount, const char *path)
{
    return strncmp(path, mount->path, mount->length) == 0 &&
           (mount->length == 1 || path[mount->length] == '/' || path[mount->length] == '\0');
}

/* The newest comes first in the list and wins a tie, as it covers the others. */
struct mount *mounts_by_path(struct mounts *mounts, const char *path, uint32_t device)
{
    struct mount *best = &mounts->unknown;
    size_t best_score = 0;

    for (struct mount *mount = mounts->list; mount; mount = mount->next) {
        size_t score = (device && mount->device == device ? 2 * PATH_BYTES : 0) +
                       (is_above(mount, path) ? mount->length : 0);

        if (score > best_score) {
            best = mount;
            best_score = score;
        }
    }
    return best;
}

/* The kernel writes a space, a tab, a newline and a backslash as \NNN. Returns the new length. */
static size_t unescape_octal(char *text)
{
    char *out = text;

    for (const char *in = text; *in; in++) {
        if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    return out - text;
}

/* ID PARENT MAJOR:MINOR ROOT PATH OPTIONS... - TYPE[.SUBTYPE] ... */
static void read_line(struct mounts *mounts, char *line)
{
    char *type = strstr(line, " - "), *fields[5], *minor;

    for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
        fields[i] = strsep(&line, " ");
    if (!type || !line)
        return;
    type += strlen(" - ");
    type[strcspn(type, " .")] = '\0';

    uint32_t device = strtoul(fields[2], &minor, 10) << MINOR_BITS;
    if (*minor == ':')
        mounts_note(mounts, fields[4], unescape_octal(fields[4]), type,
                    strtoul(fields[0], NULL, 10), device | strtoul(minor + 1, NULL, 10));
}

void mounts_read_table(struct mounts *mounts, char *text)
{
    while (text && mounts->count < MAX_LISTED_MOUNTS)
        read_line(mounts, strsep(&text, "\n"));
}

struct mount_sums *mount_sums(struct mount *mount)
{
    if (!mount->sums) {
        mount->sums = xcalloc(1, sizeof *mount->sums);
        record_init(file_use_columns, &mount->sums->use);
        record_zero(file_use_columns, &mount->sums->use);
    }
    return mount->sums;
}

void mount_add_to_series(struct mount *mount, const struct io_counters *amounts, int64_t from_us,
                         int64_t to_us)
{
    for (int i = 0; i < MOUNT_METRICS; i++) {
        int64_t amount = *(const int64_t *)((const char *)amounts + metrics[i].offset);

        if (amount > 0)
            series_spread(&mount_sums(mount)->series[i], from_us, to_us, amount);
    }
}

static void fill_mount(const struct mount *mount, const char *node, struct profile *part)
{
    if (!mount->sums)
        return;

    struct mount_row *row = table_new_row(&part->mounts);
    row->row.other = !mount->path;
    row->row.lower_bound = mount->spilled && mount->path;
    text_set(&row->mount, mount->shown_path);
    text_set(&row->fs_type, mount->type);
    row->file_count = row->step_file_count = mount->sums->file_count;
    text_set(&row->file_sample, mount->sums->file_sample);
    row->use = mount->sums->use;
    table_insert(&part->mounts, row);

    for (int i = 0; i < MOUNT_METRICS; i++) {
        const struct series *series = &mount->sums->series[i];

        if (series->length == 0)
            continue;
        series_merge(profile_job_series(part, metrics[i].name), series);
        if (metrics[i].for_node)
            series_merge(profile_node_series(part, node, metrics[i].name), series);
        if (mount->path)
            series_merge(profile_mount_series(part, mount->shown_path, metrics[i].name), series);
    }
}

void mounts_fill(const struct mounts *mounts, const char *node, struct profile *part)
{
    fill_mount(&mounts->unknown, node, part);
    for (const struct mount *mount = mounts->list; mount; mount = mount->next)
        fill_mount(mount, node, part);
}
