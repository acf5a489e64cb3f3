#include "lib/import/strace/files.h"

#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <utlist.h>

#include "lib/import/origin.h"
#include "lib/util/alloc.h"
#include "lib/util/text.h"

enum {
    MAX_HELD_FILES = 4096
};

static bool starts_with_any(const char *path, const char *const *prefixes)
{
    while (*prefixes && !span_starts(span_of(path), *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static bool is_special(const char *path)
{
    static const char *const prefixes[] = {
        "/dev/pts/",        "/dev/ptmx", "/dev/tty",  "/dev/console", "/dev/std",
        "/dev/fd/",         "/dev/null", "/dev/zero", "/dev/random",  "/dev/urandom",
        "/dev/infiniband/", "/memfd:",   NULL};

    return starts_with_any(path, prefixes);
}

static bool is_node_local(const char *path)
{
    static const char *const prefixes[] = {"/tmp/", "/var/tmp/", "/dev/", "/proc/",
                                           "/sys/", "/run/",     NULL};

    return starts_with_any(path, prefixes);
}

bool file_type_is_special(int type)
{
    return type == S_IFCHR || type == S_IFIFO || type == S_IFSOCK;
}

static int compare_directories(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *files_keep_directory(struct traced_files *files, const char *directory)
{
    struct buffer copy = {0};

    if (!directory)
        return NULL;
    path_append_bounded(&copy, directory);

    char *offered = xstrdup(copy.data);
    char *kept = *(char **)allocated(tsearch(offered, &files->directories, compare_directories));
    if (kept != offered)
        free(offered);
    buffer_free(&copy);
    return kept;
}

struct traced_file *files_find(struct traced_files *files, int64_t rank, const char *directory,
                               const char *path)
{
    struct buffer *key = &files->key;
    struct traced_file *file;

    directory = directory && path[0] != '/' ? directory : NULL;
    key->length = 0;
    buffer_append(key, &rank, sizeof rank);
    buffer_append(key, &directory, sizeof directory);
    path_append_bounded(key, path);
    buffer_append(key, "", 1);

    unsigned hash = span_hash(span_at(key->data, key->length));
    HASH_FIND_BYHASHVALUE(hh, files->by_key, key->data, key->length, hash, file);
    if (file)
        return file;

    file = xcalloc(1, sizeof *file + key->length);
    memcpy(file->key, key->data, key->length);
    file->directory = directory;
    file->path = file->key + sizeof rank + sizeof directory;
    file->rank = rank;
    file->size_bytes = NONE;
    file->special = is_special(path);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, files->by_key, file->key, key->length, hash, file);
    return file;
}

void files_note_exists(struct traced_file *file)
{
    file->deleted = false;
    file->renamed_to = NULL;
}

static char *joined_path(const char *directory, const char *path)
{
    struct buffer joined = {0};

    path_extend(&joined, span_of(directory ?: "."));
    path_extend(&joined, span_of(path));
    return buffer_take(&joined);
}

static void flush_directory(struct profile *profile, const struct traced_file *file)
{
    char *path = joined_path(file->directory, file->path), *slash = strrchr(path, '/');

    if (slash)
        slash[slash == path] = '\0';
    struct directory_row *row =
        profile_directories(profile, &(struct directory_row){.path = slash ? path : "."});
    value_add(&row->file_count, !file->flushed);
    record_merge(file_use_columns, &row->use, file->use);
    table_bound(&profile->directories);
    free(path);
}

static void add_to_rank(struct file_row *row, const struct traced_file *file)
{
    struct rank_share *slowest = &row->slowest_rank;
    int64_t time_ns = file_use_time_ns(file->use);
    int64_t bytes = value_sum(file->use->read_bytes, file->use->write_bytes);

    value_add(&row->rank_count, !file->flushed);
    if (slowest->rank == file->rank) {
        value_add(&slowest->time_ns, time_ns);
        value_add(&slowest->bytes, bytes);
    } else if (time_ns > slowest->time_ns) {
        *slowest = (struct rank_share){time_ns, bytes, slowest->launch, file->rank};
        text_set(&slowest->launch, IMPORT_LAUNCH);
    }
}

static void flush_file(struct traced_files *files, struct traced_file *file)
{
    const char *volume = is_node_local(file->path) ? files->node : file->directory;
    struct file_row *row =
        profile_files(files->profile, &(struct file_row){.path = file->path, .volume = volume});
    struct file_use *use = file->use;

    record_zero(file_use_columns, use);
    if (!files->timed) {
        use->sync_ns = use->metadata_ns = NONE;
        use->read_latency_ns = use->write_latency_ns = HISTOGRAM_NULL;
    }
    text_set(&row->node, files->node);
    if (file->deleted || file->renamed_to || file->flushed) { /* or else another rank may know */
        row->deleted = file->deleted ? true : NONE;
        text_set(&row->renamed_to, file->renamed_to);
    }
    row->size_bytes = value_max(row->size_bytes, file->size_bytes);
    record_merge(file_use_columns, &row->use, use);
    if (known(file->rank))
        add_to_rank(row, file);
    table_bound(&files->profile->files);
    flush_directory(files->profile, file);
    file->flushed = true;
}

static void release_provisional(struct traced_files *files, struct traced_file *file,
                                bool is_miscounted)
{
    struct provisional_calls *calls, *next;

    LL_FOREACH_SAFE (file->provisional, calls, next) {
        if (is_miscounted)
            LL_PREPEND(files->miscounted, calls);
        else
            free(calls);
    }
    file->provisional = NULL;
}

static void flush_held(struct traced_files *files)
{
    for (; files->held; files->held = files->held->next_held) {
        const struct file_use *use = files->held->use;

        /* Bytes that moved before it turned out to be no file are already in the totals. */
        bool is_kept = !files->held->special || use->reads > 0 || use->writes > 0;
        if (is_kept)
            flush_file(files, files->held);
        release_provisional(files, files->held, !is_kept);
        free(files->held->use);
        files->held->use = NULL;
    }
    files->held_count = 0;
}

struct file_use *files_use(struct traced_files *files, struct traced_file *file)
{
    if (file->use)
        return file->use;
    if (files->held_count++ == MAX_HELD_FILES)
        flush_held(files);
    file->use = xcalloc(1, sizeof *file->use);
    record_init(file_use_columns, file->use);
    file->next_held = files->held;
    files->held = file;
    return file->use;
}

static void prefix_directory(void *row, const void *unused)
{
    struct file_row *file = row;
    char *path = joined_path(file->volume, file->path);

    (void)unused;
    text_set(&file->path, path);
    text_set(&file->volume, NULL);
    free(path);
}

/* A relative path stays as it was opened, unless it meant different files at different times. */
static void qualify_ambiguous_paths(struct table *table)
{
    struct file_row **sorted = (struct file_row **)table_sorted(table, table_compare_keys, table);
    size_t count = table_count(table), alike_count = 0;
    void **alike = xcalloc(count, sizeof *alike);

    for (size_t i = 0; i < count; i++)
        if (sorted[i]->volume && sorted[i]->path[0] != '/' &&
            ((i > 0 && text_equal(sorted[i]->path, sorted[i - 1]->path)) ||
             (i + 1 < count && text_equal(sorted[i]->path, sorted[i + 1]->path))))
            alike[alike_count++] = sorted[i];
    table_move_rows(table, alike, alike_count, prefix_directory, NULL);
    free(alike);
    free(sorted);
}

void files_finish(struct traced_files *files)
{
    struct traced_file *file, *next;

    flush_held(files);
    qualify_ambiguous_paths(&files->profile->files);
    profile_classify_files(files->profile);
    HASH_ITER (hh, files->by_key, file, next) {
        HASH_DELETE(hh, files->by_key, file);
        free(file);
    }
    buffer_free(&files->key);
    path_names_free(&files->names);
    tdestroy(files->directories, free);
}
