#include "daemon/collector/attach_points.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "daemon/collector/kernel_types.h"
#include "lib/util/alloc.h"

static const struct kind {
    const char *section, *prefix_in_btf;
    int kind_in_btf;
    enum bpf_attach_type type;
} kinds[] = {
    {"tp_btf/", "btf_trace_", BTF_KIND_TYPEDEF, BPF_TRACE_RAW_TP},
    {"iter/", ITERATOR_PREFIX, BTF_KIND_FUNC, BPF_TRACE_ITER},
};

static int name_target(struct bpf_program *program, struct bpf_prog_load_opts *options, long index)
{
    const struct kind *kind = &kinds[index];
    char name[128];

    snprintf(name, sizeof name, "%s%s", kind->prefix_in_btf,
             bpf_program__section_name(program) + strlen(kind->section));
    options->attach_prog_fd = 0;
    options->attach_btf_id = kernel_type_id(kind->kind_in_btf, name);
    return options->attach_btf_id ? 0 : -ESRCH;
}

static int attach(const struct bpf_program *program, long index, struct bpf_link **link)
{
    *link = kinds[index].type == BPF_TRACE_ITER ? bpf_program__attach_iter(program, NULL)
                                                : bpf_program__attach_trace(program);
    return *link ? 0 : -errno;
}

void attach_points_register(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .cookie = (long)i,
                    .prog_prepare_load_fn = name_target, .prog_attach_fn = attach);

        libbpf_register_prog_handler(kinds[i].section, BPF_PROG_TYPE_TRACING, kinds[i].type,
                                     &handler);
    }
}

/* libbpf leaves the kernel's BTF alone if it takes the target to be another program. name_target
 * withdraws the descriptor before anything uses it. */
void attach_points_use(struct bpf_object *object)
{
    struct bpf_program *program;

    bpf_object__for_each_program(program, object)
    {
        if (bpf_program__type(program) == BPF_PROG_TYPE_TRACING)
            bpf_program__set_attach_target(program, INT_MAX, NULL);
    }
}
