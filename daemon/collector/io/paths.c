#include "daemon/collector/io/paths.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/alloc.h"
#include "lib/util/buffer.h"
#include "lib/util/seen_set.h"

enum {
    SHORT_PATH_BYTES = 256,
    LONG_PATHS_ROOM = 32 * 1024,
};

/* The components come last first, so the last mount mark met is the file's own. */
static void append_resolved(struct buffer *path, const char *text, size_t length,
                            size_t *mount_length)
{
    while (length > 0) {
        const char *previous_end = memrchr(text, '\0', length - 1);
        size_t start = previous_end ? previous_end + 1 - text : 0;

        if (start + 1 == length) {
            *mount_length = path->length;
        } else {
            buffer_puts(path, "/");
            buffer_append(path, text + start, length - 1 - start);
        }
        length = start;
    }
}

/* ".." removes the component before it only if the kernel resolved that one. A component that the
 * program gave may be a symbolic link, whose parent is somewhere else. */
static void append_given(struct buffer *path, const char *text, size_t length)
{
    bool all_resolved = true;

    for (size_t start = 0, size; start < length; start += size + 1) {
        const char *slash = memchr(text + start, '/', length - start);

        size = slash ? (size_t)(slash - text) - start : length - start;
        if (size == 0 || (size == 1 && text[start] == '.'))
            continue;
        if (all_resolved && size == 2 && memcmp(text + start, "..", 2) == 0) {
            const char *last = memrchr(path->data, '/', path->length);

            if (last)
                buffer_set_length(path, last - path->data);
            continue;
        }
        all_resolved = false;
        buffer_puts(path, "/");
        buffer_append(path, text + start, size);
    }
}

char *path_of_event(const struct path_event *event, size_t size, int which, size_t *mount_length)
{
    const struct path_lengths *lengths = &event->paths[which];
    size_t start = which ? event->paths[0].resolved + event->paths[0].given : 0;
    struct buffer path = {0};

    *mount_length = 0;
    if (offsetof(struct path_event, text) + start + lengths->resolved + lengths->given > size)
        return NULL;
    buffer_puts(&path, lengths->cut ? PATH_CUT_MARK : "");
    append_resolved(&path, event->text + start, lengths->resolved, mount_length);
    start += lengths->resolved;
    append_given(&path, event->text + start, strnlen(event->text + start, lengths->given));
    if (path.length == 0)
        buffer_puts(&path, "/");
    if (*mount_length == 0 && !lengths->cut)
        *mount_length = 1;
    return buffer_take(&path);
}

size_t path_directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');

    return !slash ? strlen(path) : slash == path ? 1 : (size_t)(slash - path);
}

char *path_hide(char *path, const char *patterns)
{
    for (size_t length; *(patterns += strspn(patterns, " ")); patterns += length) {
        length = strcspn(patterns, " ");

        char *pattern = xstrndup(patterns, length - (length > 1 && patterns[length - 1] == '/'));
        /* A path whose start is not known might be anywhere. */
        char *hidden = path[0] != '/' ? xstrdup(PATH_CUT_MARK "/(hidden)")
                       : fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0
                           ? xasprintf("%s/(hidden)", pattern)
                           : NULL;

        free(pattern);
        if (hidden) {
            free(path);
            return hidden;
        }
    }
    return path;
}

struct abbreviation {
    const struct column *column;
    size_t *spent;
};

/* The digest keeps different paths apart, and is the same on every node. */
static void abbreviate(void *row, const void *context)
{
    const struct abbreviation *abbreviation = context;
    char **path = column_value(abbreviation->column, row);
    size_t length = *path ? strlen(*path) : 0;
    const int kept = SHORT_PATH_BYTES / 2 - 16;

    if (length <= SHORT_PATH_BYTES || (*abbreviation->spent += length) <= LONG_PATHS_ROOM)
        return;

    char *whole = *path;
    *path = xasprintf("%.*s...%016" PRIx64 "...%s", kept, whole, seen_digest(0, whole, length),
                      whole + length - kept);
    free(whole);
}

void paths_abbreviate(struct table *table)
{
    size_t spent = 0;

    table_sort(table);
    table_rekey(table, abbreviate, &(struct abbreviation){table->spec->columns(), &spent});
}
