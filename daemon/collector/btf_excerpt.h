/* An excerpt of the kernel's BTF, with only the types that our programs name.
 *
 * For each of our types, libbpf searches all of the kernel's 100,000, while the job's tasks wait.
 * Giving it the excerpt to search instead (btf_custom_path) saves a third of the time of loading.
 */
#pragma once

#include <bpf/btf.h>

struct btf_excerpt;

/* If the kernel's BTF cannot be read, the excerpt has no path and knows no type. */
struct btf_excerpt *btf_excerpt_create(const char *whole_path);
void btf_excerpt_destroy(struct btf_excerpt *excerpt);

/* NULL if the excerpt could not be written; libbpf then searches the whole. */
const char *btf_excerpt_path(const struct btf_excerpt *excerpt);
/* The ID in the whole BTF of a type that our programs name; 0 if the kernel lacks it. */
__u32 btf_excerpt_kernel_id(const struct btf_excerpt *excerpt, int kind, const char *name);
