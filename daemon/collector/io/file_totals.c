#include "daemon/collector/io/file_totals.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/collector/io/figures.h"
#include "daemon/collector/io/paths.h"
#include "lib/profile/distinct.h"
#include "lib/profile/file_content.h"
#include "lib/util/alloc.h"
#include "lib/util/syscall_table.h"
#include "lib/util/text.h"

enum {
    MAX_FILE_RANKS = 1024
};

/* What one rank did to a file; all processes without a rank share one. */
struct rank_io {
    uint64_t rank; /* a digest, or 0 */
    int64_t time_ns, bytes;
    uint64_t reader; /* the process that `span` is of */
    struct read_span span;
};

struct listed_file {
    uint64_t key;
    struct file_row row;
    const struct mount *mount;
    int64_t opened_us, path_changed_us;
    struct rank_io *rank_ios;
    size_t rank_io_count;
    UT_hash_handle hh;
};

static void begin_row(struct file_row *row)
{
    record_init(file_row_columns, row);
    record_zero(file_use_columns, &row->use);
    row->software_ns = row->strided = 0;
}

struct file_totals *file_totals_create(const struct files_config *config, const char *kernel)
{
    struct file_totals *totals = xcalloc(1, sizeof *totals);

    totals->mounts = (struct mounts){.config = config, .kernel = kernel};
    totals->directories.spec = &directories_spec;
    totals->failed_lookups.spec = &failed_lookups_spec;
    return totals;
}

static void drop_file(struct file_totals *totals, struct listed_file *file)
{
    HASH_DEL(totals->files, file);
    record_clear(file_row_columns, &file->row);
    free(file->rank_ios);
    free(file);
}

void file_totals_destroy(struct file_totals *totals)
{
    if (!totals)
        return;
    while (totals->files)
        drop_file(totals, totals->files);
    free(totals->other);
    table_clear(&totals->directories);
    table_clear(&totals->failed_lookups);
    seen_set_clear(&totals->seen);
    mounts_clear(&totals->mounts);
    free(totals);
}

static uint64_t digest_path(const char *path, const struct mount *mount)
{
    return seen_digest(mount->volume ? mount->device : 0, path, strlen(path));
}

struct io_target file_totals_target(const struct file_totals *totals, enum target_kind kind,
                                    char *path, struct mount *mount)
{
    uint64_t digest = digest_path(path, mount);
    const char *content =
        kind == TARGET_DIRECTORY ? directory_content(path, NULL) : file_content(path, NULL);

    return (struct io_target){kind, path_hide(path, totals->mounts.config->hide), mount, digest,
                              content};
}

static bool path_has_changed(const struct listed_file *file)
{
    return file->path_changed_us >= file->opened_us;
}

/* A file in /dev/shm that is mapped and then deleted was memory that processes shared. */
static bool is_shared_memory(const struct listed_file *file)
{
    return file->row.mapped && path_is_shared_memory(file->row.path) && path_has_changed(file) &&
           !file->row.renamed_to;
}

static bool is_mapped_data(const struct listed_file *file)
{
    return file->row.mapped && file_is_data(&file->row) && !is_shared_memory(file);
}

bool file_totals_have_mapped_data(const struct file_totals *totals)
{
    const struct listed_file *file = totals->files;

    while (file && !is_mapped_data(file))
        file = file->hh.next;
    return file || totals->other_has_mapped_data;
}

static struct file_row *other_files(struct file_totals *totals)
{
    if (!totals->other) {
        totals->other = xcalloc(1, sizeof *totals->other);
        begin_row(totals->other);
        totals->other->row.other = true;
    }
    return totals->other;
}

static int heaviest_first(const struct listed_file *a, const struct listed_file *b)
{
    double difference = files_spec.weight(&b->row) - files_spec.weight(&a->row);

    return (difference > 0) - (difference < 0);
}

/* Keeps memory bounded: all but the busiest files are summed into `other`. */
static void fold_lightest(struct file_totals *totals)
{
    struct file_row *other = other_files(totals);
    struct listed_file *file, *next;
    size_t position = 0;

    HASH_SORT(totals->files, heaviest_first);
    HASH_ITER (hh, totals->files, file, next) {
        if (position++ < files_spec.part_limit)
            continue;
        record_merge(file_use_columns, &other->use, &file->row.use);
        other->software_ns += file->row.software_ns;
        other->strided += file->row.strided;
        other->row.folded_rows++;
        totals->other_has_mapped_data |= is_mapped_data(file);
        drop_file(totals, file);
    }
}

static struct listed_file *find_file(const struct file_totals *totals, uint64_t key)
{
    struct listed_file *file;

    HASH_FIND(hh, totals->files, &key, sizeof key, file);
    return file;
}

static struct listed_file *file_at(struct file_totals *totals, const struct io_target *target,
                                   bool is_new)
{
    uint64_t key = digest_path(target->path, target->mount);
    struct listed_file *file = find_file(totals, key);

    if (file)
        return file;
    if (HASH_COUNT(totals->files) >= 2 * files_spec.part_limit)
        fold_lightest(totals);
    file = xcalloc(1, sizeof *file);
    file->key = key;
    file->mount = target->mount;
    file->path_changed_us = NONE;
    begin_row(&file->row);
    text_set(&file->row.path, target->path);
    file->row.rank_count = 0;
    /* A file that was seen before, but is not listed, has had its figures folded into `other`. */
    file->row.row.lower_bound = !is_new;
    HASH_ADD(hh, totals->files, key, sizeof key, file);
    return file;
}

/* Beyond MAX_FILE_RANKS, which takes many launches, a new rank replaces an old one. */
static struct rank_io *rank_io_of(struct listed_file *file, const struct rank_key *rank)
{
    uint64_t digest = rank ? seen_digest(rank->number, rank->launch, strlen(rank->launch)) : 0;

    for (size_t i = 0; i < file->rank_io_count; i++) {
        if (file->rank_ios[i].rank == digest)
            return &file->rank_ios[i];
    }
    file->row.rank_count += rank != NULL;

    size_t index = file->row.rank_count % MAX_FILE_RANKS;
    if (file->rank_io_count < MAX_FILE_RANKS) {
        index = file->rank_io_count++;
        file->rank_ios = xreallocarray(file->rank_ios, file->rank_io_count, sizeof *file->rank_ios);
    }
    file->rank_ios[index] = (struct rank_io){.rank = digest};
    return &file->rank_ios[index];
}

/* The hooks find bytes that are read again within one open. This finds those that the same process
 * had already read before it opened the file again. */
static int64_t reread_across_opens(struct rank_io *rank_io, const struct file_activity *activity)
{
    if (!activity->span || activity->span->fresh == 0)
        return 0;
    if (rank_io->reader != activity->process) {
        rank_io->reader = activity->process;
        rank_io->span = *activity->span;
        return 0;
    }
    if (activity->span->high > rank_io->span.high)
        rank_io->span.high = activity->span->high;
    return access_reread(&rank_io->span, activity->span->low, activity->span->fresh);
}

static void add_rank_io(struct listed_file *file, struct rank_io *rank_io,
                        const struct rank_key *rank, const struct io_counters *amounts)
{
    struct rank_share *slowest = &file->row.slowest_rank;

    rank_io->time_ns += amounts->file_time_ns;
    rank_io->bytes += amounts->file_read_bytes + amounts->file_write_bytes;
    if (!rank || rank_io->time_ns < slowest->time_ns)
        return;
    slowest->time_ns = rank_io->time_ns;
    slowest->bytes = rank_io->bytes;
    slowest->rank = rank->number;
    text_set(&slowest->launch, rank->launch);
}

/* A file or directory that has once counted as data stays so. */
static void add_content(const char **content, int64_t *software_ns, const char *added,
                        int64_t time_ns)
{
    bool is_data = text_equal(added, "data");

    if (!*content || (is_data && !text_equal(*content, added)))
        text_set(content, added);
    *software_ns += is_data ? 0 : time_ns;
}

/* Returns the bytes that turned out to be read again. */
static int64_t add_to_file(struct listed_file *file, const struct file_activity *activity,
                           const struct io_counters *amounts)
{
    struct rank_io *rank_io = rank_io_of(file, activity->rank);
    int64_t reread_bytes = reread_across_opens(rank_io, activity);

    figures_add_use(&file->row.use, activity->figures);
    file->row.use.reread_bytes += reread_bytes;
    file->row.strided += (int64_t)activity->figures->strided;
    if (activity->mapping == MAPPED_TO_WRITE || (activity->mapping && !file->row.mapped))
        text_set(&file->row.mapped, activity->mapping == MAPPED_TO_WRITE ? "write" : "read");
    file->row.size_bytes = value_max(file->row.size_bytes, activity->size_bytes);
    file->opened_us = value_max(file->opened_us, activity->opened_us);
    add_rank_io(file, rank_io, activity->rank, amounts);
    return reread_bytes;
}

static void bound(struct table *table)
{
    if (table_count(table) > 2 * table->spec->part_limit)
        table_trim(table, table->spec->part_limit);
}

static struct directory_row *directory_of(struct file_totals *totals,
                                          const struct io_target *target)
{
    char *path = NULL;

    if (target->path)
        path = target->kind == TARGET_DIRECTORY
                   ? xstrdup(target->path)
                   : xstrndup(target->path, path_directory_length(target->path));
    bound(&totals->directories);

    struct directory_row *row =
        table_row(&totals->directories, &(struct directory_row){.row.other = !path, .path = path});
    if (!known(row->file_count))
        record_zero(directory_row_columns, row);
    free(path);
    return row;
}

/* What was done to a file can show it to be data, whatever its path suggests. */
static const char *content_in_use(const struct io_target *target, const struct file_row *row)
{
    bool is_in_use = row->use.read_bytes > 0 || row->use.write_bytes > 0;

    return is_in_use && !text_equal(target->content, "data") ? file_content(row->path, &row->use)
                                                             : target->content;
}

/* The same path on two nodes' own disks is two files of data, but one piece of software. */
static uint64_t digest_across_nodes(const struct io_target *target)
{
    const char *volume = target->mount->volume;

    if (!text_equal(target->content, "data"))
        return seen_digest(0, target->path, strlen(target->path));
    return volume ? seen_digest(target->digest, volume, strlen(volume)) : target->digest;
}

void file_totals_add(struct file_totals *totals, const struct io_target *target,
                     const struct file_activity *activity)
{
    struct io_counters amounts = figures_sum_up(activity->figures);
    struct mount_sums *sums = mount_sums(target->mount);
    bool is_new = target->kind == TARGET_FILE && seen_set_add(&totals->seen, target->digest);
    const char *content = target->content;
    int64_t reread_bytes = 0;

    if (target->kind == TARGET_FILE) {
        struct listed_file *file = file_at(totals, target, is_new);

        reread_bytes = add_to_file(file, activity, &amounts);
        content = content_in_use(target, &file->row);
        add_content(&file->row.content, &file->row.software_ns, content, amounts.file_time_ns);
    }
    if (target->kind == TARGET_NAMELESS) {
        figures_add_use(&other_files(totals)->use, activity->figures);
        totals->nameless_calls += amounts.file_calls;
        totals->other_has_mapped_data |= activity->mapping == MAPPED_TO_WRITE;
        target->mount->spilled = true;
    }
    if (target->kind != TARGET_MISSING) {
        struct directory_row *directory = directory_of(totals, target);

        figures_add_use(&directory->use, activity->figures);
        directory->use.reread_bytes += reread_bytes;
        if (content)
            add_content(&directory->content, &directory->software_ns, content,
                        amounts.file_time_ns);
        directory->step_file_count = directory->file_count += is_new;
        if (is_new)
            distinct_add(&directory->file_sample, digest_across_nodes(target));
    }
    figures_add_use(&sums->use, activity->figures);
    sums->use.reread_bytes += reread_bytes;
    sums->file_count += is_new;
    if (is_new)
        distinct_add(&sums->file_sample, digest_across_nodes(target));
    mount_add_to_series(target->mount, &amounts, activity->from_us, activity->to_us);
}

void file_totals_add_failed_lookup(struct file_totals *totals, const char *path, int error,
                                   int64_t time_ns)
{
    const char *name = errno_name(error);

    bound(&totals->failed_lookups);

    struct failed_lookup_row *row =
        table_row(&totals->failed_lookups,
                  &(struct failed_lookup_row){.path = path, .error = name ? name : "unknown"});
    value_add(&row->count, 1);
    value_add(&row->time_ns, time_ns);
}

void file_totals_note_path_change(struct file_totals *totals, const struct io_target *target,
                                  const char *renamed_to, int64_t time_us)
{
    struct listed_file *file = find_file(totals, digest_path(target->path, target->mount));

    if (!file || time_us < file->path_changed_us)
        return;
    file->path_changed_us = time_us;
    text_set(&file->row.renamed_to, renamed_to);
}

static void fill_file(const struct file_totals *totals, const struct listed_file *file,
                      const char *node, struct profile *part)
{
    struct file_row *row = table_copy_row(&part->files, &file->row);

    row->row.lower_bound |= file->mount->spilled || totals->mounts.unknown.spilled;
    text_set(&row->node, node);
    text_set(&row->volume, file->mount->volume);
    text_set(&row->mount, file->mount->shown_path);
    text_set(&row->fs_type, file->mount->type);
    row->deleted = path_has_changed(file) && !row->renamed_to;
    if (is_shared_memory(file))
        text_set(&row->content, "system");
    if (!path_has_changed(file))
        text_set(&row->renamed_to, NULL);
    table_insert(&part->files, row);
}

static void fill_table(struct table *into, const struct table *from, bool incomplete)
{
    TABLE_FOR_EACH (const struct row, row, from) {
        struct row *copy = table_copy_row(into, row);

        copy->lower_bound |= incomplete && !copy->other;
        table_insert(into, copy);
    }
    into->lossy |= from->lossy;
    paths_abbreviate(into);
}

void file_totals_fill(const struct file_totals *totals, const char *node, struct profile *part)
{
    for (const struct listed_file *file = totals->files; file; file = file->hh.next)
        fill_file(totals, file, node, part);
    if (totals->other)
        table_insert(&part->files, table_copy_row(&part->files, totals->other));
    paths_abbreviate(&part->files);
    fill_table(&part->directories, &totals->directories, totals->nameless_calls > 0);
    fill_table(&part->failed_lookups, &totals->failed_lookups, totals->mounts.unknown.spilled);
    mounts_fill(&totals->mounts, node, part);
    if (totals->nameless_calls > 0)
        words_add(&part->quality.blind_spots,
                  "The job used files faster than they could be named, or held too many open. "
                  "Totals include those calls; files and directories count them as other.");
}
