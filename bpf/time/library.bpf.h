/* Which library holds an address of the running task.
 *
 * bpf_find_vma works only once in each interrupt and takes the job's mmap lock, so this walks the
 * kernel's tree of mappings itself, with no lock. The reads cannot fault; a walk that meets a
 * change finds nothing, which costs one sample its library. */
#pragma once

#include "bpf/common/kernel.bpf.h"
#include "bpf/time/time.h"

struct {
    __uint(type, BPF_MAP_TYPE_LPM_TRIE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, MAX_LIBRARY_PREFIXES);
    __type(key, struct library_prefix);
    __type(value, __u32);
} library_kinds SEC(".maps");

/* A pointer to a maple node carries the node's type in its low byte. A node holds its parent, the
 * last address of each slot but one, and the slots. */
enum {
    MAPLE_TAG_MASK = 0xff,
    MAPLE_LEAF = 1,
    MAPLE_WITH_GAPS = 3,
    MAPLE_PIVOTS = 15,
    MAPLE_PIVOTS_WITH_GAPS = 9,
    MAPLE_MAX_DEPTH = 7,
    RED_BLACK_MAX_DEPTH = 32,
};

static __always_inline __u32 maple_type(__u64 entry)
{
    return (entry >> 3) & 0xf;
}

__noinline __u64 maple_child(__u64 entry, __u64 address)
{
    __u64 first_pivot = (entry & ~(__u64)MAPLE_TAG_MASK) + sizeof(__u64);
    __u32 count = maple_type(entry) == MAPLE_WITH_GAPS ? MAPLE_PIVOTS_WITH_GAPS : MAPLE_PIVOTS;
    __u64 pivots[MAPLE_PIVOTS];
    __u32 slot = 0;

    if (bpf_probe_read_kernel(pivots, sizeof pivots, (void *)first_pivot))
        return 0;
    /* A pivot of 0 marks the last slot in use. */
    while (slot < MAPLE_PIVOTS && slot < count && pivots[slot] && pivots[slot] < address)
        slot++;
    return read_kernel_word(first_pivot + (count + slot) * sizeof(__u64));
}

static __always_inline __u64 search_maple_tree(struct mm_struct *mm, __u64 address)
{
    __u64 entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);

    for (int depth = 0; depth < MAPLE_MAX_DEPTH && entry; depth++) {
        bool is_leaf = maple_type(entry) == MAPLE_LEAF;

        entry = maple_child(entry, address);
        if (is_leaf)
            return entry;
    }
    return 0;
}

static __always_inline __u64 search_red_black_tree(struct mm_struct *mm, __u64 address)
{
    struct rb_node *node = BPF_CORE_READ(mm, mm_rb.rb_node);
    struct vm_area_struct *mapping = NULL;

    for (int depth = 0; depth < RED_BLACK_MAX_DEPTH && node; depth++) {
        mapping = (void *)node - bpf_core_field_offset(mapping->vm_rb);
        if (address < BPF_CORE_READ(mapping, vm_start))
            node = BPF_CORE_READ(node, rb_left);
        else if (address >= BPF_CORE_READ(mapping, vm_end))
            node = BPF_CORE_READ(node, rb_right);
        else
            break;
    }
    return (__u64)mapping;
}

/* The executable mapping that holds the address, or 0. */
__noinline __u64 code_mapping_at(__u64 address)
{
    struct mm_struct *mm = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
    struct vm_area_struct *mapping =
        (void *)(has_maple_tree() ? search_maple_tree(mm, address)
                                  : search_red_black_tree(mm, address));

    if (!mapping || !(BPF_CORE_READ(mapping, vm_flags) & VM_EXEC) ||
        address < BPF_CORE_READ(mapping, vm_start) || address >= BPF_CORE_READ(mapping, vm_end))
        return 0;
    return (__u64)mapping;
}

#define SET_NAME(library, text) __builtin_memcpy((library)->name, text, sizeof(text))

/* Returns its enum library_kind. `library` must be zeroed, and gets the name. */
static __always_inline int library_at(__u64 address, struct library_prefix *library)
{
    struct vm_area_struct *mapping = (void *)code_mapping_at(address);

    if (!mapping)
        return NOT_CODE;

    struct file *file = BPF_CORE_READ(mapping, vm_file);
    if (!file && BPF_CORE_READ(mapping, vm_ops)) {
        SET_NAME(library, "[vdso]");
        return LIBRARY_SYSTEM;
    }
    if (!file) {
        SET_NAME(library, "[generated code]");
        return LIBRARY_OTHER;
    }

    bpf_probe_read_kernel_str(library->name, sizeof library->name,
                              BPF_CORE_READ(file, f_path.dentry, d_name.name));
    struct task_struct *task = (void *)bpf_get_current_task();
    if (BPF_CORE_READ(file, f_inode) == BPF_CORE_READ(task, mm, exe_file, f_inode))
        return LIBRARY_PROGRAM;

    library->bits = 8 * sizeof library->name;
    __u32 *kind = bpf_map_lookup_elem(&library_kinds, library);
    return kind ? *kind : LIBRARY_OTHER;
}

__noinline int library_kind_at(__u64 address)
{
    struct library_prefix library = {0};

    return library_at(address, &library);
}
