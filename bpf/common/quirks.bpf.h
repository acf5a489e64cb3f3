/* The ways in which kernels differ, and the workarounds for their verifiers, each with its reason.
 * Every test is for a feature and not for a version, since distributions backport.
 *
 * Test for members, never for whole types. libbpf looks for a missing type or function in the BTF
 * of the kernel's modules, which takes CAP_SYS_ADMIN. The collector has dropped that capability, so
 * the whole object would fail to load. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/common/kernel_types.bpf.h"

/* Hides what the compiler knows about a value, so that it keeps the check of bounds that follows,
 * and does it in 64 bits. The verifier needs that check, and the one of Linux 6.1 loses track of
 * bounds in 32-bit arithmetic. */
static __always_inline __u64 opaque(__u64 value)
{
    asm volatile("" : "+r"(value));
    return value;
}

/* FAST_READ is BPF_CORE_READ of one member, for the syscall hooks. From Linux 6.2 on,
 * bpf_rdonly_cast allows a plain load in place of the call of a helper. No program can test for
 * that function (see above), so the object is built a second time WITHOUT_CASTS. In that build each
 * read takes stack, which callers deep in a chain cannot spare, so a function that has many is
 * marked FAST_READER and is not inlined. */
#ifdef WITHOUT_CASTS
#define FAST_READ(type, pointer, member) BPF_CORE_READ(pointer, member)
#define FAST_READER __noinline
#else
extern void *bpf_rdonly_cast(const void *object, __u32 type) __ksym;
#define FAST_READ(type, pointer, member) \
    (((struct type *)bpf_rdonly_cast(pointer, kernel_types.type))->member)
#define FAST_READER __always_inline
#endif

/* The counts of resident pages were atomics until Linux 6.2, and are per-CPU counters since. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mm_struct___atomic {
    struct mm_rss_stat {
        atomic_long_t count[4];
    } rss_stat;
};

struct mm_struct___percpu {
    struct percpu_counter {
        __s64 count;
    } rss_stat[4];
};

#pragma clang attribute pop

#define HAS_ATOMIC_RSS bpf_core_field_exists(((struct mm_struct___atomic *)0)->rss_stat.count)
#define ATOMIC_RSS(mm, kind) \
    BPF_CORE_READ((struct mm_struct___atomic *)(mm), rss_stat.count[kind].counter)

/* `kind` is a constant such as MM_ANONPAGES. */
#define RESIDENT_PAGES(mm, kind)           \
    (HAS_ATOMIC_RSS ? ATOMIC_RSS(mm, kind) \
                    : BPF_CORE_READ((struct mm_struct___percpu *)(mm), rss_stat[kind].count))

/* The same with a plain load, for a pointer whose type the verifier knows. That of Linux 6.1 cannot
 * follow one into the array of atomics. */
#define RESIDENT_PAGES_FAST(mm, kind)      \
    (HAS_ATOMIC_RSS ? ATOMIC_RSS(mm, kind) \
                    : ((struct mm_struct___percpu *)(mm))->rss_stat[kind].count)

/* Linux 6.1 moved a process's mappings from a red-black tree (mm_rb, vm_rb) to a maple tree. */
static __always_inline bool has_maple_tree(void)
{
    return bpf_core_field_exists(struct mm_struct, mm_mt);
}

/* The order of a large folio was in its second page until Linux 6.3, in a member of its own until
 * 6.5, and is in the low byte of _flags_1 since. The type of the folio's own flags has changed too,
 * but they have always been its first word. */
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

/* A folio's owner is what its memcg_data points to. That is the memory cgroup itself, except in
 * kernels that have an obj_cgroup for each NUMA node, where it is one of those. */
static __always_inline __u64 cgroup_of_owner(__u64 owner)
{
    if (bpf_core_field_exists(struct mem_cgroup_per_node, objcg))
        return (__u64)BPF_CORE_READ((struct obj_cgroup *)owner, memcg);
    return owner;
}

/* A memory cgroup's statistics were within it until Linux 6.1, and are behind a pointer since. From
 * 6.10 on they leave out some of enum node_stat_item, but none that comes before this one. */
struct mem_cgroup___embedded {
    struct memcg_vmstats vmstats;
} __attribute__((preserve_access_index));

static __always_inline __s64 reclaimable_slab_bytes(__u64 address)
{
    struct mem_cgroup___embedded *embedded = (void *)address;
    struct mem_cgroup *cgroup = (void *)address;
    struct memcg_vmstats *stats = bpf_core_field_exists(cgroup->vmstats)
                                      ? BPF_CORE_READ(cgroup, vmstats)
                                      : &embedded->vmstats;
    long *state = (void *)stats + bpf_core_field_offset(stats->state);
    long bytes = 0;

    bpf_probe_read_kernel(&bytes, sizeof bytes,
                          state + bpf_core_enum_value(enum node_stat_item, NR_SLAB_RECLAIMABLE_B));
    return bytes;
}

/* The freezer marks a task in one of three places. */
static __always_inline bool is_frozen(struct task_struct *task)
{
    enum {
        TASK_FROZEN = 0x8000,    /* cgroup v1, from Linux 6.1 */
        PF_FROZEN = 0x10000,     /* cgroup v1, before that */
        JOBCTL_FROZEN = 1 << 23, /* cgroup v2 */
    };

    return BPF_CORE_READ(task, __state) & TASK_FROZEN || BPF_CORE_READ(task, flags) & PF_FROZEN ||
           BPF_CORE_READ(task, jobctl) & JOBCTL_FROZEN;
}

/* All the time that the thread has waited for a CPU; 0 without CONFIG_SCHED_INFO. */
static __always_inline __u64 run_delay_ns(struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

/* 0 without CONFIG_HUGETLB_PAGE. */
static __always_inline __s64 huge_pages(struct mm_struct *mm)
{
    return bpf_core_field_exists(mm->hugetlb_usage) ? mm->hugetlb_usage.counter : 0;
}

/* ioac.rchar, wchar, syscr and syscw take CONFIG_TASK_XACCT. */
static __always_inline bool has_transfer_counts(void)
{
    return bpf_core_field_exists(((struct task_struct *)0)->ioac.rchar);
}

/* ioac.read_bytes and write_bytes take CONFIG_TASK_IO_ACCOUNTING. */
static __always_inline bool has_storage_counts(void)
{
    return bpf_core_field_exists(((struct task_struct *)0)->ioac.read_bytes);
}

/* A socket's IPv6 addresses take CONFIG_IPV6. */
static __always_inline bool has_ipv6(void)
{
    return bpf_core_field_exists(struct sock_common, skc_v6_daddr);
}
