#include "lib/import/strace/paths.h"

#include <limits.h>
#include <stdlib.h>

#include "lib/util/alloc.h"

enum {
    KEPT_END_BYTES = 256,
    MAX_RENAMES_FOLLOWED = 8, /* between two uses of a descriptor */
};

struct path_pair {
    char *key, *value;
    UT_hash_handle hh;
};

void path_extend(struct buffer *path, struct span more)
{
    if (span_starts(more, "/") || (path->length == 1 && path->data[0] == '.'))
        path->length = 0;
    buffer_append(path, "/", span_starts(more, "/"));
    for (; !span_empty(more); more = span_after(more, "/")) {
        struct span name = span_before(more, "/");

        if (span_empty(name) || span_is(name, "."))
            continue;
        buffer_append(path, "/", path->length > 0 && path->data[path->length - 1] != '/');
        buffer_append(path, name.at, span_length(name));
    }
    buffer_append(path, ".", path->length == 0);
}

/* Up to its last slash; empty if it has none. */
static struct span directory_of(struct span path)
{
    const char *slash = memrchr(path.at, '/', span_length(path));

    return (struct span){path.at, slash ? slash : path.at};
}

void path_extend_real(struct buffer *path, struct span more)
{
    while (span_is(span_before(more, "/"), "..")) {
        struct span above = directory_of(span_at(path->data, path->length));

        buffer_set_length(path, span_length(above) ?: 1);
        more = span_after(more, "/");
        while (span_take(&more, "/"))
            ;
    }
    path_extend(path, more);
}

void path_append_bounded(struct buffer *out, const char *path)
{
    struct span text = span_of(path);

    if (span_length(text) > PATH_MAX) {
        buffer_printf(out, "%s(long path %08x)...", *path == '/' ? "/" : "", span_hash(text));
        text.at = text.end - KEPT_END_BYTES;
    }
    buffer_append(out, text.at, span_length(text));
}

static struct path_pair *pair_find(struct path_pair *pairs, struct span key)
{
    unsigned hash = span_hash(key);
    struct path_pair *pair;

    HASH_FIND_BYHASHVALUE(hh, pairs, key.at, span_length(key), hash, pair);
    return pair;
}

static void pair_set(struct path_pair **pairs, struct span key, struct span value)
{
    struct path_pair *pair = pair_find(*pairs, key);

    if (span_length(key) > PATH_MAX || span_length(value) > PATH_MAX)
        return;
    if (!pair) {
        pair = xcalloc(1, sizeof *pair);
        pair->key = xstrndup(key.at, span_length(key));
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, *pairs, pair->key, span_length(key), span_hash(key), pair);
    }
    free(pair->value);
    pair->value = xstrndup(value.at, span_length(value));
}

void path_names_note_rename(struct path_names *names, const char *old, const char *new)
{
    pair_set(&names->old_by_new, span_of(new), span_of(old));
}

/* Undoes each rename that gave the path, or a directory above it, its name. `tries` bounds the
 * search, since names can be swapped back and forth. */
static bool leads_back(const struct path_names *names, const char *old, const char *new, int *tries)
{
    bool found = strcmp(old, new) == 0;

    for (struct span front = span_of(new); !found && !span_empty(front) && *tries > 0;
         front = directory_of(front)) {
        const struct path_pair *rename = pair_find(names->old_by_new, front);

        if (!rename)
            continue;
        char *earlier = xasprintf("%s%s", rename->value, front.end);
        --*tries;
        found = leads_back(names, old, earlier, tries);
        free(earlier);
    }
    return found;
}

bool path_names_was_renamed(const struct path_names *names, const char *old, const char *new)
{
    return strlen(new) <= PATH_MAX && leads_back(names, old, new, &(int){MAX_RENAMES_FOLLOWED});
}

void path_names_note_real(struct path_names *names, const char *opened, const char *real)
{
    struct span link = directory_of(span_of(opened)), target = directory_of(span_of(real));

    /* With another last name, the file itself is the link. */
    if (*opened != '/' || strcmp(link.end, target.end) != 0)
        return;
    if (strcmp(opened, real) != 0 || pair_find(names->real_by_link, link))
        pair_set(&names->real_by_link, link, target);
}

void path_names_resolve(const struct path_names *names, struct buffer *path)
{
    struct span directory = directory_of(span_of(path->data));
    const struct path_pair *link =
        span_empty(directory) ? NULL : pair_find(names->real_by_link, directory);

    if (!link)
        return;

    char *real = xasprintf("%s%s", link->value, directory.end);
    path->length = 0;
    buffer_puts(path, real);
    free(real);
}

static void pairs_free(struct path_pair **pairs)
{
    struct path_pair *pair, *next;

    HASH_ITER (hh, *pairs, pair, next) {
        HASH_DELETE(hh, *pairs, pair);
        free(pair->key);
        free(pair->value);
        free(pair);
    }
}

void path_names_free(struct path_names *names)
{
    pairs_free(&names->old_by_new);
    pairs_free(&names->real_by_link);
}
