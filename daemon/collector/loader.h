/* Opens and loads the BPF objects of all layers:
 *
 *     struct NAME_bpf *bpf = LOADER_OPEN(loader, NAME, error);
 *     ... set bpf->rodata and the sizes of maps ...
 *     loader_load(loader, bpf->skeleton, error);
 *
 * The caller attaches the skeleton and destroys it, after a failure too. Once loader_prepare has
 * returned, several threads may open and load at the same time. */
#pragma once

#include <bpf/libbpf.h>

#include "lib/util/error.h"

struct loader;

struct loader *loader_create(void);
void loader_destroy(struct loader *loader);

/* Makes the maps of bpf/common/member.bpf.h, which all objects share. It does nothing once it has
 * succeeded; until then, loader_load fails. */
int loader_prepare(struct loader *loader, struct error *error);
int loader_shared_map_fd(const struct loader *loader, const char *name);

#define LOADER_OPEN(loader, name, error) \
    ((struct name##_bpf *)loader_check_opened(name##_bpf__open_opts(loader_options(loader)), error))
const struct bpf_object_open_opts *loader_options(const struct loader *loader);
void *loader_check_opened(void *skeleton, struct error *error);

/* The ID of a struct in the kernel's BTF. A program that needs one must be told it, because
 * bpf_core_type_id_kernel would give its ID in the excerpt (btf_excerpt.h). */
__u32 loader_struct_id(const struct loader *loader, const char *name);
/* Leaves out a tp_btf program if the kernel lacks its tracepoint. */
void loader_make_optional(const struct loader *loader, struct bpf_program *program);

/* Gives the object the shared maps in place of its own, and loads it. */
int loader_load(const struct loader *loader, struct bpf_object_skeleton *skeleton,
                struct error *error);
/* The same without libbpf's warnings in the log, for an object that has a fallback. */
int loader_load_quietly(const struct loader *loader, struct bpf_object_skeleton *skeleton,
                        struct error *error);
