/* An excerpt of the kernel's BTF, with only the types that our programs name.
 *
 * libbpf searches all of the kernel's 100,000 types for each of ours, which takes as long as the
 * verifier does, while the job's tasks wait. It is given the excerpt to search instead. */
#pragma once

#include <bpf/btf.h>
#include <bpf/libbpf.h>

/* If this fails, libbpf searches the whole. */
void kernel_types_prepare(void);
/* For opening a skeleton. */
const struct bpf_object_open_opts *kernel_types_options(void);
/* The number of a type or a tracepoint in the kernel's own BTF; 0 if it is not known.
 * A program must be told this, since bpf_core_type_id_kernel would give its number in the excerpt.
 */
__u32 kernel_type_id(int kind, const char *name);
