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
    MAX_SHARES = 1024
};

/* What one rank did to a file; all processes without a rank have one between them. */
struct share {
    uint64_t rank; /* a digest, or 0 */
    int64_t time_ns, bytes;
    uint64_t reader; /* the process that `span` is of */
    struct read_span span;
};

struct catalog_file {
    uint64_t key;
    struct file_row row;
    const struct mount *mount;
    int64_t opened_us, path_changed_us;
    struct share *shares;
    size_t share_count;
    UT_hash_handle hh;
};

static void begin_row(struct file_row *row)
{
    record_init(file_row_columns, row);
    record_zero(file_use_columns, &row->use);
    row->software_ns = row->strided = 0;
}

struct catalog *catalog_create(const struct files_config *config, const char *kernel)
{
    struct catalog *catalog = xcalloc(1, sizeof *catalog);

    catalog->mounts = (struct mounts){.config = config, .kernel = kernel};
    catalog->directories.spec = &directories_spec;
    catalog->failed_lookups.spec = &failed_lookups_spec;
    return catalog;
}

static void drop_file(struct catalog *catalog, struct catalog_file *file)
{
    HASH_DEL(catalog->files, file);
    record_clear(file_row_columns, &file->row);
    free(file->shares);
    free(file);
}

void catalog_destroy(struct catalog *catalog)
{
    if (!catalog)
        return;
    while (catalog->files)
        drop_file(catalog, catalog->files);
    free(catalog->other);
    table_clear(&catalog->directories);
    table_clear(&catalog->failed_lookups);
    seen_set_clear(&catalog->seen);
    mounts_clear(&catalog->mounts);
    free(catalog);
}

static uint64_t digest_path(const char *path, const struct mount *mount)
{
    return seen_digest(mount->volume ? mount->device : 0, path, strlen(path));
}

struct place catalog_place(const struct catalog *catalog, enum place_kind kind, char *path,
                           struct mount *mount)
{
    uint64_t digest = digest_path(path, mount);
    const char *content =
        kind == PLACE_DIRECTORY ? directory_content(path, NULL) : file_content(path, NULL);

    return (struct place){kind, path_hide(path, catalog->mounts.config->hide), mount, digest,
                          content};
}

static bool path_has_changed(const struct catalog_file *file)
{
    return file->path_changed_us >= file->opened_us;
}

/* A file in /dev/shm that is mapped and then deleted was memory that processes shared. */
static bool is_shared_memory(const struct catalog_file *file)
{
    return file->row.mapped && path_is_shared_memory(file->row.path) && path_has_changed(file) &&
           !file->row.renamed_to;
}

static bool is_mapped_data(const struct catalog_file *file)
{
    return file->row.mapped && file_is_data(&file->row) && !is_shared_memory(file);
}

bool catalog_has_mapped_data(const struct catalog *catalog)
{
    const struct catalog_file *file = catalog->files;

    while (file && !is_mapped_data(file))
        file = file->hh.next;
    return file || catalog->other_has_mapped_data;
}

static struct file_row *other_files(struct catalog *catalog)
{
    if (!catalog->other) {
        catalog->other = xcalloc(1, sizeof *catalog->other);
        begin_row(catalog->other);
        catalog->other->row.other = true;
    }
    return catalog->other;
}

static int heaviest_first(const struct catalog_file *a, const struct catalog_file *b)
{
    double difference = files_spec.weight(&b->row) - files_spec.weight(&a->row);

    return (difference > 0) - (difference < 0);
}

static void fold_lightest(struct catalog *catalog)
{
    struct file_row *other = other_files(catalog);
    struct catalog_file *file, *next;
    size_t place = 0;

    HASH_SORT(catalog->files, heaviest_first);
    HASH_ITER (hh, catalog->files, file, next) {
        if (place++ < files_spec.part_limit)
            continue;
        record_merge(file_use_columns, &other->use, &file->row.use);
        other->software_ns += file->row.software_ns;
        other->strided += file->row.strided;
        other->row.folded_rows++;
        catalog->other_has_mapped_data |= is_mapped_data(file);
        drop_file(catalog, file);
    }
}

static struct catalog_file *find_file(const struct catalog *catalog, uint64_t key)
{
    struct catalog_file *file;

    HASH_FIND(hh, catalog->files, &key, sizeof key, file);
    return file;
}

static struct catalog_file *file_at(struct catalog *catalog, const struct place *place, bool is_new)
{
    uint64_t key = digest_path(place->path, place->mount);
    struct catalog_file *file = find_file(catalog, key);

    if (file)
        return file;
    if (HASH_COUNT(catalog->files) >= 2 * files_spec.part_limit)
        fold_lightest(catalog);
    file = xcalloc(1, sizeof *file);
    file->key = key;
    file->mount = place->mount;
    file->path_changed_us = NONE;
    begin_row(&file->row);
    text_set(&file->row.path, place->path);
    file->row.rank_count = 0;
    /* It has been here before, and was folded. */
    file->row.row.lower_bound = !is_new;
    HASH_ADD(hh, catalog->files, key, sizeof key, file);
    return file;
}

/* Beyond MAX_SHARES, which takes many launches, the oldest give way. */
static struct share *share_of(struct catalog_file *file, const struct rank_key *rank)
{
    uint64_t digest = rank ? seen_digest(rank->number, rank->launch, strlen(rank->launch)) : 0;

    for (size_t i = 0; i < file->share_count; i++) {
        if (file->shares[i].rank == digest)
            return &file->shares[i];
    }
    file->row.rank_count += rank != NULL;

    size_t index = file->row.rank_count % MAX_SHARES;
    if (file->share_count < MAX_SHARES) {
        index = file->share_count++;
        file->shares = xreallocarray(file->shares, file->share_count, sizeof *file->shares);
    }
    file->shares[index] = (struct share){.rank = digest};
    return &file->shares[index];
}

/* Of what one open read for the first time, the bytes that the process read in earlier opens. */
static int64_t reread_across_opens(struct share *share, const struct catalog_entry *entry)
{
    if (!entry->span || entry->span->fresh == 0)
        return 0;
    if (share->reader != entry->process) {
        share->reader = entry->process;
        share->span = *entry->span;
        return 0;
    }
    if (entry->span->high > share->span.high)
        share->span.high = entry->span->high;
    return access_reread(&share->span, entry->span->low, entry->span->fresh);
}

static void add_share(struct catalog_file *file, struct share *share, const struct rank_key *rank,
                      const struct io_counters *amounts)
{
    struct rank_share *slowest = &file->row.slowest_rank;

    share->time_ns += amounts->file_time_ns;
    share->bytes += amounts->file_read_bytes + amounts->file_write_bytes;
    if (!rank || share->time_ns < slowest->time_ns)
        return;
    slowest->time_ns = share->time_ns;
    slowest->bytes = share->bytes;
    slowest->rank = rank->number;
    text_set(&slowest->launch, rank->launch);
}

/* One that holds any data counts as data. */
static void add_content(const char **content, int64_t *software_ns, const char *added,
                        int64_t time_ns)
{
    bool is_data = text_equal(added, "data");

    if (!*content || (is_data && !text_equal(*content, added)))
        text_set(content, added);
    *software_ns += is_data ? 0 : time_ns;
}

/* Returns the bytes that turned out to be read again. */
static int64_t enter_file(struct catalog_file *file, const struct catalog_entry *entry,
                          const struct io_counters *amounts)
{
    struct share *share = share_of(file, entry->rank);
    int64_t reread_bytes = reread_across_opens(share, entry);

    figures_add_use(&file->row.use, entry->figures);
    file->row.use.reread_bytes += reread_bytes;
    file->row.strided += (int64_t)entry->figures->strided;
    if (entry->mapping == MAPPED_TO_WRITE || (entry->mapping && !file->row.mapped))
        text_set(&file->row.mapped, entry->mapping == MAPPED_TO_WRITE ? "write" : "read");
    file->row.size_bytes = value_max(file->row.size_bytes, entry->size_bytes);
    file->opened_us = value_max(file->opened_us, entry->opened_us);
    add_share(file, share, entry->rank, amounts);
    return reread_bytes;
}

static void bound(struct table *table)
{
    if (table_count(table) > 2 * table->spec->part_limit)
        table_trim(table, table->spec->part_limit);
}

static struct directory_row *directory_of(struct catalog *catalog, const struct place *place)
{
    char *path = NULL;

    if (place->path)
        path = place->kind == PLACE_DIRECTORY
                   ? xstrdup(place->path)
                   : xstrndup(place->path, path_directory_length(place->path));
    bound(&catalog->directories);

    struct directory_row *row =
        table_row(&catalog->directories, &(struct directory_row){.row.other = !path, .path = path});
    if (!known(row->file_count))
        record_zero(directory_row_columns, row);
    free(path);
    return row;
}

/* What was done to a file can show it to be data, whatever its path suggests. */
static const char *content_in_use(const struct place *place, const struct file_row *row)
{
    bool is_in_use = row->use.read_bytes > 0 || row->use.write_bytes > 0;

    return is_in_use && !text_equal(place->content, "data") ? file_content(row->path, &row->use)
                                                            : place->content;
}

/* The same path on two nodes' own disks is two files of data, but one piece of software. */
static uint64_t digest_across_nodes(const struct place *place)
{
    const char *volume = place->mount->volume;

    if (!text_equal(place->content, "data"))
        return seen_digest(0, place->path, strlen(place->path));
    return volume ? seen_digest(place->digest, volume, strlen(volume)) : place->digest;
}

void catalog_enter(struct catalog *catalog, const struct place *place,
                   const struct catalog_entry *entry)
{
    struct io_counters amounts = figures_sum_up(entry->figures);
    struct mount_sums *sums = mount_sums(place->mount);
    bool is_new = place->kind == PLACE_FILE && seen_set_add(&catalog->seen, place->digest);
    const char *content = place->content;
    int64_t reread_bytes = 0;

    if (place->kind == PLACE_FILE) {
        struct catalog_file *file = file_at(catalog, place, is_new);

        reread_bytes = enter_file(file, entry, &amounts);
        content = content_in_use(place, &file->row);
        add_content(&file->row.content, &file->row.software_ns, content, amounts.file_time_ns);
    }
    if (place->kind == PLACE_NAMELESS) {
        figures_add_use(&other_files(catalog)->use, entry->figures);
        catalog->nameless_calls += amounts.file_calls;
        catalog->other_has_mapped_data |= entry->mapping == MAPPED_TO_WRITE;
        place->mount->spilled = true;
    }
    if (place->kind != PLACE_MISSING) {
        struct directory_row *directory = directory_of(catalog, place);

        figures_add_use(&directory->use, entry->figures);
        directory->use.reread_bytes += reread_bytes;
        if (content)
            add_content(&directory->content, &directory->software_ns, content,
                        amounts.file_time_ns);
        directory->step_file_count = directory->file_count += is_new;
        if (is_new)
            distinct_add(&directory->file_sample, digest_across_nodes(place));
    }
    figures_add_use(&sums->use, entry->figures);
    sums->use.reread_bytes += reread_bytes;
    sums->file_count += is_new;
    if (is_new)
        distinct_add(&sums->file_sample, digest_across_nodes(place));
    mount_plot(place->mount, &amounts, entry->from_us, entry->to_us);
}

void catalog_fail_lookup(struct catalog *catalog, const char *path, int error, int64_t time_ns)
{
    const char *name = errno_name(error);

    bound(&catalog->failed_lookups);

    struct failed_lookup_row *row =
        table_row(&catalog->failed_lookups,
                  &(struct failed_lookup_row){.path = path, .error = name ? name : "unknown"});
    value_add(&row->count, 1);
    value_add(&row->time_ns, time_ns);
}

void catalog_note_path_change(struct catalog *catalog, const struct place *place,
                              const char *renamed_to, int64_t time_us)
{
    struct catalog_file *file = find_file(catalog, digest_path(place->path, place->mount));

    if (!file || time_us < file->path_changed_us)
        return;
    file->path_changed_us = time_us;
    text_set(&file->row.renamed_to, renamed_to);
}

static void fill_file(const struct catalog *catalog, const struct catalog_file *file,
                      const char *node, struct profile *part)
{
    struct file_row *row = table_copy_row(&part->files, &file->row);

    row->row.lower_bound |= file->mount->spilled || catalog->mounts.unknown.spilled;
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
    paths_fit(into);
}

void catalog_fill(const struct catalog *catalog, const char *node, struct profile *part)
{
    for (const struct catalog_file *file = catalog->files; file; file = file->hh.next)
        fill_file(catalog, file, node, part);
    if (catalog->other)
        table_insert(&part->files, table_copy_row(&part->files, catalog->other));
    paths_fit(&part->files);
    fill_table(&part->directories, &catalog->directories, catalog->nameless_calls > 0);
    fill_table(&part->failed_lookups, &catalog->failed_lookups, catalog->mounts.unknown.spilled);
    mounts_fill(&catalog->mounts, node, part);
    if (catalog->nameless_calls > 0)
        words_add(&part->quality.blind_spots,
                  "The job used files faster than they could be named, or held too many open. "
                  "Totals include those calls; files and directories count them as other.");
}
