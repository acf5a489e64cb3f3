#include "daemon/collector/btf_excerpt.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/util/alloc.h"

/* The build lists these, in strcmp's order. */
static const char *const names[] = {
#include "type_names.inc"
};

struct btf_excerpt {
    __u32 kernel_ids[ARRAY_SIZE(names)][BTF_KIND_ENUM64 + 1];
    int fd;
    char path[sizeof "/proc/self/fd/2147483647"];
};

/* The types that have been chosen so far. */
struct selection {
    const struct btf *whole;
    __u32 *new_ids; /* by ID in the whole; 0 for a type that is not taken */
    __u32 *old_ids; /* by ID in the excerpt */
    __u32 count;
};

static int compare_names(const void *name, const void *entry)
{
    return strcmp(name, *(const char *const *)entry);
}

static const char *const *find_name(const char *name)
{
    return bsearch(name, names, ARRAY_SIZE(names), sizeof *names, compare_names);
}

/* Returns the ID that the type will have. */
static __u32 take(struct selection *chosen, __u32 id)
{
    if (id && !chosen->new_ids[id]) {
        chosen->new_ids[id] = ++chosen->count;
        chosen->old_ids[chosen->count] = id;
    }
    return chosen->new_ids[id];
}

static void take_named_types(struct selection *chosen, struct btf_excerpt *excerpt)
{
    for (__u32 id = 1, end = btf__type_cnt(chosen->whole); id < end; id++) {
        const struct btf_type *type = btf__type_by_id(chosen->whole, id);

        if (!btf_is_composite(type) && !btf_is_typedef(type) && !btf_is_any_enum(type))
            continue;

        const char *const *name = find_name(btf__name_by_offset(chosen->whole, type->name_off));
        if (!name)
            continue;
        take(chosen, id);
        if (!excerpt->kernel_ids[name - names][btf_kind(type)])
            excerpt->kernel_ids[name - names][btf_kind(type)] = id;
    }
}

/* No relocation looks through a pointer, so each points at void and the excerpt stays small. */
static void take_parts(struct selection *chosen, struct btf_type *copy)
{
    if (btf_is_ptr(copy)) {
        copy->type = 0;
    } else if (btf_is_mod(copy) || btf_is_typedef(copy)) {
        copy->type = take(chosen, copy->type);
    } else if (btf_is_array(copy)) {
        btf_array(copy)->type = take(chosen, btf_array(copy)->type);
        btf_array(copy)->index_type = take(chosen, btf_array(copy)->index_type);
    } else if (btf_is_composite(copy)) {
        for (int i = 0; i < btf_vlen(copy); i++)
            btf_members(copy)[i].type = take(chosen, btf_members(copy)[i].type);
    }
}

static bool copy_types(struct selection *chosen, struct btf *into)
{
    for (__u32 id = 1; id <= chosen->count; id++) {
        const struct btf_type *type = btf__type_by_id(chosen->whole, chosen->old_ids[id]);

        if (btf__add_type(into, chosen->whole, type) < 0)
            return false;
        take_parts(chosen, (struct btf_type *)btf__type_by_id(into, id));
    }
    return true;
}

/* libbpf takes only a path. */
static void write_to_memory_file(struct btf_excerpt *excerpt, const struct btf *types)
{
    __u32 size = 0;
    const void *bytes = btf__raw_data(types, &size);

    excerpt->fd = memfd_create("kernel types", MFD_CLOEXEC);
    if (bytes && excerpt->fd >= 0 && write(excerpt->fd, bytes, size) == (ssize_t)size)
        snprintf(excerpt->path, sizeof excerpt->path, "/proc/self/fd/%d", excerpt->fd);
}

struct btf_excerpt *btf_excerpt_create(const char *whole_path)
{
    struct btf_excerpt *excerpt = xcalloc(1, sizeof *excerpt);
    struct btf *whole = btf__parse_raw(whole_path);

    excerpt->fd = -1;
    if (!whole)
        return excerpt;

    struct btf *types = allocated(btf__new_empty());
    struct selection chosen = {
        .whole = whole,
        .new_ids = xcalloc(btf__type_cnt(whole), sizeof(__u32)),
        .old_ids = xcalloc(btf__type_cnt(whole), sizeof(__u32)),
    };
    take_named_types(&chosen, excerpt);
    if (copy_types(&chosen, types))
        write_to_memory_file(excerpt, types);
    free(chosen.new_ids);
    free(chosen.old_ids);
    btf__free(types);
    btf__free(whole);
    return excerpt;
}

void btf_excerpt_destroy(struct btf_excerpt *excerpt)
{
    if (excerpt && excerpt->fd >= 0)
        close(excerpt->fd);
    free(excerpt);
}

const char *btf_excerpt_path(const struct btf_excerpt *excerpt)
{
    return access(excerpt->path, R_OK) == 0 ? excerpt->path : NULL;
}

__u32 btf_excerpt_kernel_id(const struct btf_excerpt *excerpt, int kind, const char *name)
{
    const char *const *found = find_name(name);

    return found ? excerpt->kernel_ids[found - names][kind] : 0;
}
