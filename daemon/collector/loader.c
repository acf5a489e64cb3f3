#include "daemon/collector/loader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/collector/btf_excerpt.h"
#include "lib/util/alloc.h"
#include "shared.skel.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct loader {
    struct shared_bpf *shared;
    struct btf_excerpt *types;
    struct bpf_object_open_opts options;
};

/* libbpf has one print function for the whole process, and other threads may be loading. */
static __thread bool is_quiet;

static int log_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level == LIBBPF_WARN && !is_quiet ? vfprintf(stderr, format, arguments) : 0;
}

struct loader *loader_create(void)
{
    struct loader *loader = xcalloc(1, sizeof *loader);

    loader->options.sz = sizeof loader->options;
    libbpf_set_print(log_warning);
    return loader;
}

void loader_destroy(struct loader *loader)
{
    if (!loader)
        return;
    shared_bpf__destroy(loader->shared);
    btf_excerpt_destroy(loader->types);
    free(loader);
}

int loader_prepare(struct loader *loader, struct error *error)
{
    if (loader->shared)
        return 0;
    if (access(KERNEL_BTF, R_OK) < 0)
        return error_set(error, "the kernel has no BTF (it needs CONFIG_DEBUG_INFO_BTF)");
    loader->shared = shared_bpf__open_and_load();
    if (!loader->shared)
        return error_errno(error, "cannot make BPF maps (this takes Linux 5.18 and root)");
    loader->types = btf_excerpt_create(KERNEL_BTF);
    loader->options.btf_custom_path = btf_excerpt_path(loader->types);
    return 0;
}

int loader_shared_map_fd(const struct loader *loader, const char *name)
{
    return bpf_object__find_map_fd_by_name(loader->shared->obj, name);
}

const struct bpf_object_open_opts *loader_options(const struct loader *loader)
{
    return &loader->options;
}

void *loader_check_opened(void *skeleton, struct error *error)
{
    if (!skeleton)
        error_errno(error, "cannot open the BPF programs");
    return skeleton;
}

static __u32 kernel_id(const struct loader *loader, int kind, const char *name)
{
    return loader->types ? btf_excerpt_kernel_id(loader->types, kind, name) : 0;
}

__u32 loader_struct_id(const struct loader *loader, const char *name)
{
    return kernel_id(loader, BTF_KIND_STRUCT, name);
}

void loader_make_optional(const struct loader *loader, struct bpf_program *program)
{
    char type[128];

    snprintf(type, sizeof type, "btf_trace_%s",
             bpf_program__section_name(program) + strlen("tp_btf/"));
    bpf_program__set_autoload(program, kernel_id(loader, BTF_KIND_TYPEDEF, type) != 0);
}

int loader_load(const struct loader *loader, struct bpf_object_skeleton *skeleton,
                struct error *error)
{
    struct bpf_map *shared;

    if (!loader->shared)
        return error_set(error, "it needs BPF");
    bpf_object__for_each_map(shared, loader->shared->obj)
    {
        const char *name = bpf_map__name(shared);
        struct bpf_map *own = bpf_object__find_map_by_name(*skeleton->obj, name);

        if (own && !bpf_map__is_internal(own) && bpf_map__reuse_fd(own, bpf_map__fd(shared)) < 0)
            return error_errno(error, "cannot share the map %s", name);
    }
    if (bpf_object__load_skeleton(skeleton) < 0)
        return error_errno(error, "cannot load BPF programs (this takes Linux 5.18 and root)");
    return 0;
}

int loader_load_quietly(const struct loader *loader, struct bpf_object_skeleton *skeleton,
                        struct error *error)
{
    is_quiet = true;
    int result = loader_load(loader, skeleton, error);
    is_quiet = false;
    return result;
}
