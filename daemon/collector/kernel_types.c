#include "daemon/collector/kernel_types.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/alloc.h"

/* In strcmp's order. */
static const char *const names[] = {
#include "type_names.inc"
};
static __u32 type_ids[ARRAY_SIZE(names)][BTF_KIND_ENUM64 + 1];

static char path[sizeof "/proc/self/fd/2147483647"];
static struct bpf_object_open_opts options = {.sz = sizeof options};

struct excerpt {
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
static __u32 take(struct excerpt *excerpt, __u32 id)
{
    if (id && !excerpt->new_ids[id]) {
        excerpt->new_ids[id] = ++excerpt->count;
        excerpt->old_ids[excerpt->count] = id;
    }
    return excerpt->new_ids[id];
}

static void take_named_types(struct excerpt *excerpt)
{
    for (__u32 id = 1, end = btf__type_cnt(excerpt->whole); id < end; id++) {
        const struct btf_type *type = btf__type_by_id(excerpt->whole, id);

        if (!btf_is_composite(type) && !btf_is_typedef(type) && !btf_is_any_enum(type))
            continue;

        const char *const *name = find_name(btf__name_by_offset(excerpt->whole, type->name_off));
        if (!name)
            continue;
        take(excerpt, id);
        if (!type_ids[name - names][btf_kind(type)])
            type_ids[name - names][btf_kind(type)] = id;
    }
}

/* No relocation looks through a pointer, so each points at void and the excerpt stays small. */
static void take_parts(struct excerpt *excerpt, struct btf_type *copy)
{
    if (btf_is_ptr(copy)) {
        copy->type = 0;
    } else if (btf_is_mod(copy) || btf_is_typedef(copy)) {
        copy->type = take(excerpt, copy->type);
    } else if (btf_is_array(copy)) {
        btf_array(copy)->type = take(excerpt, btf_array(copy)->type);
        btf_array(copy)->index_type = take(excerpt, btf_array(copy)->index_type);
    } else if (btf_is_composite(copy)) {
        for (int i = 0; i < btf_vlen(copy); i++)
            btf_members(copy)[i].type = take(excerpt, btf_members(copy)[i].type);
    }
}

static bool copy_types(struct excerpt *excerpt, struct btf *into)
{
    for (__u32 id = 1; id <= excerpt->count; id++) {
        const struct btf_type *type = btf__type_by_id(excerpt->whole, excerpt->old_ids[id]);

        if (btf__add_type(into, excerpt->whole, type) < 0)
            return false;
        take_parts(excerpt, (struct btf_type *)btf__type_by_id(into, id));
    }
    return true;
}

static void publish(const struct btf *types)
{
    __u32 size = 0;
    const void *bytes = btf__raw_data(types, &size);
    int fd = memfd_create("kernel types", MFD_CLOEXEC);

    if (fd < 0)
        return;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (bytes && write(fd, bytes, size) == (ssize_t)size && access(path, R_OK) == 0)
        options.btf_custom_path = path;
    else
        close(fd);
}

/* sysfs gives a page for each read, but from Linux 6.16 on the file can be mapped. */
static struct btf *read_whole(const char *file)
{
    int fd = open(file, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0)
        return NULL;

    void *bytes = fstat(fd, &status) == 0
                      ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                      : MAP_FAILED;
    close(fd);
    if (bytes == MAP_FAILED)
        return btf__parse_raw(file);

    struct btf *whole = btf__new(bytes, status.st_size);
    munmap(bytes, status.st_size);
    return whole;
}

void kernel_types_prepare(void)
{
    struct btf *whole = read_whole("/sys/kernel/btf/vmlinux");

    if (!whole)
        return;

    struct btf *types = allocated(btf__new_empty());
    struct excerpt excerpt = {
        .whole = whole,
        .new_ids = xcalloc(btf__type_cnt(whole), sizeof(__u32)),
        .old_ids = xcalloc(btf__type_cnt(whole), sizeof(__u32)),
    };
    take_named_types(&excerpt);
    if (copy_types(&excerpt, types))
        publish(types);
    free(excerpt.new_ids);
    free(excerpt.old_ids);
    btf__free(types);
    btf__free(whole);
}

const struct bpf_object_open_opts *kernel_types_options(void)
{
    return &options;
}

__u32 kernel_type_id(int kind, const char *name)
{
    const char *const *found = find_name(name);

    return found ? type_ids[found - names][kind] : 0;
}
