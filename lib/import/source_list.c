#include "lib/import/source_list.h"

#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/alloc.h"
#include "lib/util/parse.h"
#include "lib/util/text.h"

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool seen_before(struct source_list *list, const struct stat *status)
{
    char *inode = xasprintf("%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    bool seen = *(char **)allocated(tsearch(inode, &list->seen, compare_texts)) != inode;

    if (seen)
        free(inode);
    return seen;
}

/* An error's text does not name the file. */
static int add_file(struct source_list *list, const struct import_path *file,
                    const struct stat *status, struct import_run *run, struct error *error)
{
    bool is_stdin = strcmp(file->path, "-") == 0;
    bool reopens = S_ISREG(status->st_mode) && !is_stdin;
    struct source source = {.name = file->path, .node = file->node, .rank = file->rank};

    if (seen_before(list, status)) {
        source_warn(&source, run, "named more than once, and counted once");
        return 0;
    }
    struct input *input = input_open(file->path, reopens ? NULL : &run->progress, error);
    source.format = input ? format_detect(input, error) : NULL;
    if (reopens || !source.format)
        input_close(input);
    else
        source.held = input;
    if (!source.format)
        return -1;

    source.path = xstrdup(file->path);
    source.name = is_stdin ? "standard input" : source.path;
    list->sources = xreallocarray(list->sources, list->count + 1, sizeof source);
    list->sources[list->count++] = source;
    list->bytes = reopens && known(list->bytes) ? list->bytes + status->st_size : NONE;
    return 0;
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return text_compare((*a)->fts_name, (*b)->fts_name);
}

/* With a filter, strace -ff leaves empty logs for some threads, and a shell's * names them too. */
static bool is_empty_thread_log(const char *path, const struct stat *status)
{
    const char *dot = strrchr(path, '.');
    int64_t tid;

    return S_ISREG(status->st_mode) && status->st_size == 0 && dot &&
           parse_int(dot + 1, 1, INT32_MAX, &tid);
}

/* A directory may hold other things too, but a log that cannot be opened would leave a hole. */
static int add_entry(struct source_list *list, const FTSENT *entry, struct import_path file,
                     struct import_run *run, struct error *error)
{
    file.path = entry->fts_path;
    errno = entry->fts_errno;
    if (errno || (entry->fts_info == FTS_F && access(file.path, R_OK) < 0))
        return error_errno(error, "%s: cannot open it", file.path);
    if (entry->fts_info == FTS_F && add_file(list, &file, entry->fts_statp, run, error) < 0) {
        source_warn(&(struct source){.name = file.path}, run, "left out: %s", error->text);
        list->left_out += !is_empty_thread_log(file.path, entry->fts_statp);
    }
    return 0;
}

static int add_directory(struct source_list *list, const struct import_path *directory,
                         struct import_run *run, struct error *error)
{
    char *roots[] = {(char *)directory->path, NULL};
    FTS *walk = allocated(fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_entries));
    int status = 0;

    for (FTSENT *entry; status == 0 && (entry = fts_read(walk));) {
        if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else
            status = add_entry(list, entry, *directory, run, error);
    }
    fts_close(walk);
    if (status == 0 && list->count == 0)
        return error_set(error, "%s: no file in it can be imported", directory->path);
    return status;
}

int source_list_add(struct source_list *list, const struct import_path *path,
                    struct import_run *run, struct error *error)
{
    bool is_stdin = strcmp(path->path, "-") == 0;
    const char *name = is_stdin ? "standard input" : path->path;
    struct stat status;

    if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path->path, &status)) < 0)
        return error_errno(error, "%s: cannot open it", name);
    if (S_ISDIR(status.st_mode) && !is_stdin)
        return add_directory(list, path, run, error);
    if (is_empty_thread_log(path->path, &status)) {
        source_warn(&(struct source){.name = name}, run, "left out: it is empty");
        return 0;
    }
    return add_file(list, path, &status, run, error) < 0 ? error_prefix(error, "%s", name) : 0;
}

void source_list_free(struct source_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        input_close(list->sources[i].held);
        free(list->sources[i].path);
    }
    free(list->sources);
    tdestroy(list->seen, free);
}
