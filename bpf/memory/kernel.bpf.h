/* The kernel types that the memory programs read, and how they differ between kernels. */
#pragma once

#include "bpf/process/kernel.bpf.h"

enum {
    TASK_IS_EXITING = 0x4, /* PF_EXITING */
    MEMCG_DATA_FLAGS = 0x7,
};

enum cgroup_subsys_id {
    memory_cgrp_id
};

enum pageflags {
    PG_head
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
    __u64 id;
};

struct cgroup {
    struct kernfs_node *kn;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
};

typedef struct {
    long counter;
} atomic_long_t;

struct page_counter {
    atomic_long_t usage;
    unsigned long watermark;
};

/* It begins with its cgroup_subsys_state. */
struct mem_cgroup {
    struct page_counter memory;
};

struct obj_cgroup {
    struct cgroup_subsys_state *memcg;
};

struct mem_cgroup_per_node {
    struct obj_cgroup *objcg;
};

struct super_block {
    unsigned long s_magic;
};

struct inode {
    struct super_block *i_sb;
};

struct address_space {
    struct inode *host;
};

struct page {
    unsigned char compound_order; /* before 6.3 */
};

struct folio {
    struct address_space *mapping;
    unsigned long memcg_data;
    unsigned long _flags_1;
    unsigned char _folio_order; /* from 6.1 to 6.5 */
};

struct mm_struct___memory {
    unsigned long data_vm;
    atomic_long_t hugetlb_usage; /* with CONFIG_HUGETLB_PAGE */
};

struct signal_struct___memory {
    struct mm_struct___memory *oom_mm;
};

struct task_struct___memory {
    unsigned int flags;
    struct css_set *cgroups;
};

#pragma clang attribute pop

static __always_inline bool is_exiting(struct task_struct *task)
{
    return ((struct task_struct___memory *)task)->flags & TASK_IS_EXITING;
}

/* Read directly, as this runs at each page fault; but the verifier of 6.1 cannot follow a plain
 * pointer into its array of counters. */
#define RESIDENT_PAGES(mm, kind)                                         \
    ({                                                                   \
        struct mm_struct___atomic *atomic = (void *)(mm);                \
        bpf_core_field_exists(atomic->rss_stat.count)                    \
            ? BPF_CORE_READ(atomic, rss_stat.count[kind].counter)        \
            : ((struct mm_struct___percpu *)(mm))->rss_stat[kind].count; \
    })

static __always_inline __s64 huge_pages(struct mm_struct *mm)
{
    struct mm_struct___memory *details = (void *)mm;

    return bpf_core_field_exists(details->hugetlb_usage) ? details->hugetlb_usage.counter : 0;
}

static __always_inline __u64 cgroup_of_task(struct task_struct *task)
{
    struct css_set *set = ((struct task_struct___memory *)task)->cgroups;
    struct cgroup_subsys_state **all = (void *)set + bpf_core_field_offset(set->subsys), *memory;

    bpf_probe_read_kernel(&memory, sizeof(void *),
                          all + bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
    return (__u64)memory;
}

/* What the folio is charged to: a cgroup, or something that belongs to one. */
static __always_inline __u64 owner_of_folio(struct folio *folio)
{
    return folio->memcg_data & ~(__u64)MEMCG_DATA_FLAGS;
}

/* A kernel with an obj_cgroup for each NUMA node charges pages to those. */
static __always_inline __u64 cgroup_of_owner(__u64 owner)
{
    if (bpf_core_field_exists(struct mem_cgroup_per_node, objcg))
        return (__u64)BPF_CORE_READ((struct obj_cgroup *)owner, memcg);
    return owner;
}

static __always_inline __s64 folio_pages(struct folio *folio)
{
    struct page *second = (void *)folio + bpf_core_type_size(struct page);
    __u64 flags = *(__u64 *)folio;

    if (!(flags >> bpf_core_enum_value(enum pageflags, PG_head) & 1))
        return 1;
    if (bpf_core_field_exists(second->compound_order))
        return 1L << BPF_CORE_READ(second, compound_order);
    if (bpf_core_field_exists(folio->_folio_order))
        return 1L << BPF_CORE_READ(folio, _folio_order);
    return 1L << (folio->_flags_1 & 0xff);
}
